#pragma once

#include <string>

#include "treadle/sparse/matrix.h"

namespace treadle::sparse {

/// Reads a Matrix Market file, gzipped or not: coordinates as COO, and an array as a dense matrix. Symmetries are
/// written out. By default the numbers have the device's `default_float`. Throws `FileError`, naming a bad line.
TREADLE_API std::variant<Matrix, Tensor> read_matrix_market(const std::string& path, const TensorOptions& options = {});

/// These write every digit that tells numbers apart. A vector becomes a column.
TREADLE_API void write_matrix_market(const std::string& path, const Matrix& matrix, const std::string& comment = "");
TREADLE_API void write_matrix_market(const std::string& path, const Tensor& dense, const std::string& comment = "");

}  // namespace treadle::sparse
