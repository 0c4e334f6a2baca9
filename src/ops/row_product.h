#pragma once

#include "ops/quantized.h"

// See `kernels::RowProductProblem`. The gains may be empty, and the result is float32.
namespace treadle::ops {

Value row_product(const Value& row, const std::vector<Value>& matrices, const Value& gains, double epsilon);
Value row_product(const Value& row, const std::vector<Quantized>& matrices, const Value& gains, double epsilon);

}  // namespace treadle::ops
