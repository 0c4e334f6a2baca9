#pragma once

#include "kernels/dense/matrix.h"

namespace treadle::kernels::dense {

struct TridiagonalSpectrum {
  Stack values;   ///< One row, in ascending order.
  Stack vectors;  ///< By columns. Unless they were wanted, only their first and last elements.
};

/// `bands` is as in `TridiagonalForm`, finite, of at least two columns, and zero or with a norm of about 1 or more.
TridiagonalSpectrum decompose_tridiagonal(Recipe& recipe, const Stack& bands, bool wants_vectors);

}  // namespace treadle::kernels::dense
