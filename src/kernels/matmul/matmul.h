#pragma once

#include <array>

#include "kernels/gemm/gemm.h"

namespace treadle::kernels {

/// An operand as 8-bit floats.
struct Float8Input {
  Input bytes;
  DType format;

  /// As float16, which holds each of them exactly. `table` has the 256 values.
  Input decoded(const Input& table) const;
};

/// c[..., m, n] is the sum over k of a[..., m, k] * b[..., k, n]. All three have the same leading axes.
/// Operands of int8 give int32.
struct MatmulProblem {
  Input a;
  Input b;
  Output c;
  bool tf32 = false;
  /// A vector of integers, for stacks of floats of rank 3: which of the matrices of `b` each one of `a` meets.
  std::optional<Input> picks;
  /// `a` and `b` again, if they were decoded from these. Matrix units take them as they are only under `tf32`.
  std::optional<std::array<Float8Input, 2>> codes;

  Shape batch_shape() const { return {c.shape.begin(), c.shape.end() - 2}; }
  gemm::Sizes sizes() const;
  gemm::Store store() const;
  /// The position in `a`, `b` or `c` of an element of matrix number `batch`.
  Coordinates at(const Index& batch, const Index& row, const Index& column) const;
  /// The number of the matrix of `b` that serves `batch`.
  Index matrix_of_b(const Builder& k, const Index& batch) const;
};

void matmul(Recipe& recipe, const MatmulProblem& problem);

extern const Variant<MatmulProblem> float8_matmul;
extern const Variant<MatmulProblem> simd_matmul;
extern const Variant<MatmulProblem> simd_int8_matmul;

}  // namespace treadle::kernels
