#pragma once

#include <array>

#include "kernels/operand.h"

namespace treadle::kernels {

/// The cosine and the sine of a whole number of `quarters` of a circle, plus an `angle` of at most an eighth either
/// way. It is much cheaper than `cos` and `sin`, which must first bring any angle to this form.
std::array<Value, 2> on_unit_circle(const Value& quarters, const Value& angle);

}  // namespace treadle::kernels
