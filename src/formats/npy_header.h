#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "treadle/dtype.h"

namespace treadle::formats {

/// The Python dictionary at the start of a .npy file.
struct NpyHeader {
  DType dtype = DType::f32;
  int64_t item_bytes = 0;
  int word_bytes = 1;  ///< The unit of byte order: half a complex number, or one character of a string.
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

NpyHeader parse_npy_header(std::string_view text);

/// Of a row-major, little-endian array.
std::string print_npy_header(DType dtype, int64_t item_bytes, const std::vector<int64_t>& shape);

}  // namespace treadle::formats
