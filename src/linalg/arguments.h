#pragma once

#include "array/stacks.h"
#include "treadle/linalg.h"

// What the functions of treadle/linalg.h share.
namespace treadle::linalg {

using array::adjoint;
using array::as_column;
using array::as_row;
using array::batch_of;
using array::column_count;
using array::row_count;

/// On a device, in a type that the kernels work in.
Tensor as_floats(const Tensor& x);
/// The same, once it has been seen to be a stack of matrices, or of square ones.
Tensor matrices(std::string_view name, const Tensor& a);
Tensor square_matrices(std::string_view name, const Tensor& a);

/// The operands of a solver, in one type and with `b` as matrices.
struct System {
  Tensor a;
  Tensor b;
  bool is_vector;

  System(std::string_view name, const Tensor& given_a, const Tensor& given_b);
  Tensor shaped_like_b(const Tensor& x) const { return is_vector ? copy(squeeze(x, -1)) : x; }
};

/// `array::unstacked` with no copy, for a stack that nothing else can reach.
inline Tensor in_batch(const Tensor& stack, const Shape& batch) {
  return reshape(stack, array::joined(batch, {stack.shape().begin() + 1, stack.shape().end()}));
}

/// `lu_factor`, for matrices that have been checked.
Lu factor_lu(const Tensor& a, FactorPrecision precision);

/// Whether any of the flags holds, which waits for the device. Inside a compiled function it is false.
bool is_seen(const Tensor& flags);

inline TensorOptions options_of(const Tensor& x) { return {x.dtype(), x.device()}; }
/// For the parts of its elements.
TensorOptions real_options_of(const Tensor& x);
double epsilon_of(const Tensor& x);
/// An identity matrix for each of `batch`.
Tensor identities(const Shape& batch, int64_t rows, int64_t columns, const TensorOptions& options);

/// A power of two near the largest magnitude along `axes`, which are kept. It is safe to divide by.
Tensor scale_of(const Tensor& x, const Axes& axes);

}  // namespace treadle::linalg
