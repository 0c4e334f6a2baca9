#pragma once

#include "treadle/blas.h"

namespace treadle::sparse {

using blas::Diagonal;
using blas::Triangle;

enum class Format : uint8_t { csr, csc, coo, bsr, ell };

class Pattern;

/// A pattern of places, which never changes, and a value for each. Indices may come in any order, and the values for
/// one place add up. Values are float32, float64 or complex: narrower floats become float32, and integers the device's
/// `default_float`. The rows, the columns, and the rows and entries together, each number under 2^31 - 2^16.
class TREADLE_API Matrix {
 public:
  /// These take integers of any type, put them on the device of the values, and wait to see that they are in range.
  static Matrix csr(const Shape& shape, const Tensor& values, const Tensor& columns, const Tensor& offsets);
  static Matrix csc(const Shape& shape, const Tensor& values, const Tensor& rows, const Tensor& offsets);
  static Matrix coo(const Shape& shape, const Tensor& values, const Tensor& rows, const Tensor& columns);
  /// `blocks` is a stack of matrices, and the indices count blocks.
  static Matrix bsr(const Shape& shape, const Tensor& blocks, const Tensor& columns, const Tensor& offsets);
  /// Both have a row for each of the matrix's. A column of -1 is padding.
  static Matrix ell(const Shape& shape, const Tensor& values, const Tensor& columns);
  /// The elements that are not zero, as CSR.
  static Matrix from_dense(const Tensor& dense);

  Format format() const;
  const Shape& shape() const;
  DType dtype() const { return values_.dtype(); }
  Device device() const { return *values_.device(); }

  /// Assigning to them changes the matrix.
  const Tensor& values() const { return values_; }
  /// Copies, as int32. The indices are columns, except in CSC. Each of the others is there in some formats only.
  Tensor indices() const;
  Tensor offsets() const;
  Tensor rows() const;

  /// The same pattern, and all that has been worked out about it.
  Matrix with_values(const Tensor& values) const;
  /// In CSR, CSC and COO it shares the values.
  Matrix transposed() const;

  /// These sort the entries and add up duplicates, and wait for the device. BSR gets blocks of one element.
  Matrix to(Format format) const;
  Matrix to_blocks(int64_t height, int64_t width) const;

  Tensor dense() const;
  Tensor diagonal(int64_t k = 0) const;

  /// The product with `x`, so that a matrix serves as an `Operator`.
  Tensor operator()(const Tensor& x) const;

  /// For Treadle's own use.
  Matrix(std::shared_ptr<const Pattern> pattern, Tensor values)
      : pattern_(std::move(pattern)), values_(std::move(values)) {}
  const Pattern& pattern() const { return *pattern_; }

 private:
  std::shared_ptr<const Pattern> pattern_;
  Tensor values_;
};

/// With a dense vector or matrix. The first product with a pattern waits for the device, to study it.
TREADLE_API Tensor matmul(const Matrix& a, const Tensor& x);
TREADLE_API Tensor matmul(const Tensor& x, const Matrix& a);

/// These give CSR, and wait for the device. Sums that come to zero stay as entries.
TREADLE_API Matrix matmul(const Matrix& a, const Matrix& b);
TREADLE_API Matrix add(const Matrix& a, const Matrix& b);

/// The elements of the dense product a b at the places of `places`, as CSR.
TREADLE_API Matrix sddmm(const Matrix& places, const Tensor& a, const Tensor& b);

/// Passes over the entries outside `triangle`. Throws `LinAlgError` for a zero on the diagonal.
TREADLE_API Tensor solve_triangular(const Matrix& a, const Tensor& b, Triangle triangle,
                                    Diagonal diagonal = Diagonal::stored);

}  // namespace treadle::sparse
