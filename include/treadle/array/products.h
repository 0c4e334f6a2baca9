#pragma once

#include "treadle/array/types.h"

namespace treadle {

/// Leading axes broadcast, and a vector stands for a row on the left or a column on the right.
TREADLE_API Tensor matmul(const Tensor& a, const Tensor& b);
/// Sums over the pairs of axes.
TREADLE_API Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int64_t>& a_axes,
                             const std::vector<int64_t>& b_axes);
/// The sum of conj(a) b along `axis`.
TREADLE_API Tensor vecdot(const Tensor& a, const Tensor& b, int64_t axis = -1);
/// The operands are contracted from left to right, each pair as one matrix product.
TREADLE_API Tensor einsum(const std::string& equation, const std::vector<Tensor>& operands);

}  // namespace treadle
