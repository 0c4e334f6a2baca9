#include "formats/array.h"

#include <algorithm>

#include "base/error.h"

namespace treadle::formats {

int64_t checked_element_count(std::span<const int64_t> shape) {
  require<FileError>(shape.size() <= max_rank, "the rank is {}, and the limit is {}", shape.size(), max_rank);
  // Zero sizes are left out of the limit, so that strides cannot overflow either.
  int64_t count = 1;
  for (const int64_t size : shape) {
    require<FileError>(size >= 0, "the shape {} has a negative size", shape);
    require<FileError>(size <= max_elements / count, "the shape {} has more elements than the limit, 2^48", shape);
    count *= std::max<int64_t>(size, 1);
  }
  return std::find(shape.begin(), shape.end(), 0) == shape.end() ? count : 0;
}

void refuse_lfs_pointer(std::string_view bytes) {
  require<FileError>(bytes.size() > 1024 || !bytes.starts_with("version https://git-lfs."),
                     "this is a Git LFS pointer, not the file that it stands for; fetch that with `git lfs pull`");
}

}  // namespace treadle::formats
