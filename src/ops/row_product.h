#pragma once

#include "ops/value.h"

namespace treadle::ops {

/// See `kernels::RowProductProblem`. `gains` may be empty. The result is float32.
Value row_product(const Value& row, const std::vector<Value>& matrices, const Value& gains = {}, double epsilon = 0);

}  // namespace treadle::ops
