#pragma once

#include "kernels/dense/dense.h"

namespace treadle::kernels::dense {

/// One launch, whose workgroups each make a tile of the factor and wait for the tiles that it needs.
extern const Variant<CholeskyProblem> tiled_cholesky;

}  // namespace treadle::kernels::dense
