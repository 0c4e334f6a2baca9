#pragma once

#include "base/dtype.h"
#include "treadle/array.h"

// Kernels take a batch of matrices with exactly one leading axis.
namespace treadle::array {

inline int64_t row_count(const Tensor& matrix) { return matrix.shape().end()[-2]; }
inline int64_t column_count(const Tensor& matrix) { return matrix.shape().back(); }

inline Tensor as_column(const Tensor& x) { return expand_dims(x, -1); }
inline Tensor as_row(const Tensor& x) { return expand_dims(x, -2); }

/// `x` itself if it is real.
inline Tensor conjugated(const Tensor& x) { return is_complex(x.dtype()) ? conj(x) : x; }
inline Tensor adjoint(const Tensor& matrix) { return matrix_transpose(conjugated(matrix)); }

/// The axes before the last `rank`.
inline Shape batch_of(const Tensor& x, int rank = 2) { return {x.shape().begin(), x.shape().end() - rank}; }
Shape joined(Shape batch, const Shape& sizes);

/// `x`, broadcast to `batch` before its last `rank` axes, with those of the batch made one.
Tensor stacked(const Tensor& x, const Shape& batch, int rank = 2);
Tensor unstacked(const Tensor& stack, const Shape& batch);

}  // namespace treadle::array
