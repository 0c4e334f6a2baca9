#pragma once

#include "treadle/linalg.h"

namespace treadle::linalg {

/// Whether the SVD or the eigenproblem of a matrix with this longer side takes one kernel.
bool fits_one_kernel(const Tensor& a, int64_t side);

void require_converged(std::string_view name, bool converged);

/// A stack of matrices, after rotations have made its rows orthogonal.
struct OrthogonalRows {
  Tensor directions;  ///< Those of negligible rows are noise.
  Tensor lengths;     ///< The singular values, in no order.
  Tensor carried;     ///< Turned alike.
};

/// Jacobi's method, for `a` that is not tall. The host asks after each sweep for another. To save memory, pass the only
/// references to the operands.
OrthogonalRows orthogonalize_rows(std::string_view name, Tensor a, Tensor carried);

}  // namespace treadle::linalg
