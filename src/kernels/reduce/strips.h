#pragma once

#include "kernels/reduce/reduce.h"

namespace treadle::kernels {

extern const Variant<ReduceProblem> strips_reduce;

}  // namespace treadle::kernels
