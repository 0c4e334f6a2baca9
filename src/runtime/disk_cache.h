#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "base/hash.h"

namespace treadle::runtime {

/// Compiled kernels, one file each. It is safe between processes, and never throws: a damaged or unwritable cache costs
/// only time.
class DiskCache {
 public:
  struct Contents {
    int64_t entries = 0;
    int64_t bytes = 0;
  };

  /// TREADLE_CACHE_DIR, or else `treadle` in the user's cache folder. Empty if there is neither.
  static std::string default_directory();

  explicit DiskCache(std::string directory = default_directory(), int64_t limit_bytes = int64_t{512} << 20)
      : directory_(std::move(directory)), limit_bytes_(limit_bytes) {}

  std::optional<std::string> read(const Digest& key) const;
  void write(const Digest& key, std::string_view bytes);

  Contents contents() const;
  /// Removes the oldest entries until the rest take at most `bytes`. Other files in the folder are left alone.
  void shrink_to(int64_t bytes) const;

 private:
  std::string path_of(const Digest& key) const;

  std::string directory_;
  int64_t limit_bytes_;
  std::atomic<int64_t> room_until_check_ = 0;
};

}  // namespace treadle::runtime
