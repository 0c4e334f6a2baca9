#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "treadle/dtype.h"

namespace treadle::formats {

/// A general matrix, on the host.
struct MarketMatrix {
  int64_t rows = 0;
  int64_t columns = 0;
  bool is_dense = false;  ///< Its numbers then go down the columns, and it has no indices.
  bool is_complex = false;
  std::vector<int32_t> entry_rows;  ///< From 0.
  std::vector<int32_t> entry_columns;
  std::vector<double> numbers;  ///< The parts of complex ones alternate.
};

/// Throws `FileError`, with the number of the line.
MarketMatrix read_matrix_market(std::string_view text);

/// With the digits that `precision`, f32 or f64, needs.
std::string write_matrix_market(const MarketMatrix& matrix, std::string_view comment, DType precision);

}  // namespace treadle::formats
