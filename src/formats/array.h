#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/file.h"

namespace treadle::formats {

constexpr size_t max_rank = 32;
constexpr int64_t max_elements = int64_t{1} << 48;

/// An array as read from a file: row-major and little-endian. Its bytes may be unaligned.
struct Array {
  DType dtype = DType::f32;
  std::vector<int64_t> shape;
  SharedBytes bytes;
  std::vector<std::string> strings;  ///< In place of `bytes`, for strings.
};

struct NamedArray {
  std::string name;
  Array array;
};

/// Throws `FileError` for a negative size, and beyond the limits above.
int64_t checked_element_count(std::span<const int64_t> shape);

/// Throws `FileError` if `bytes` is the stub that Git LFS leaves in place of a file.
void refuse_lfs_pointer(std::string_view bytes);

}  // namespace treadle::formats
