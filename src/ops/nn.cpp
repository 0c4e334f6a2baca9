#include "ops/nn.h"

#include <cmath>
#include <numbers>

#include "ops/elementwise.h"
#include "ops/math.h"

namespace treadle::ops {

Value relu(const Value& x) { return maximum(x, 0); }

Value sigmoid(const Value& x) { return 1 / (1 + exp(-x)); }

Value softplus(const Value& x) { return relu(x) + log1p(exp(-abs(x))); }

Value gelu(const Value& x) {
  const Value wide = widen(x);
  return cast(wide * 0.5 * (1 + erf(wide * (1 / std::numbers::sqrt2))), x.dtype());
}

Value gelu_tanh(const Value& x) {
  const Value wide = widen(x);
  const Value inner = (wide + 0.044715 * wide * wide * wide) * std::sqrt(2 / std::numbers::pi);
  return cast(wide * 0.5 * (1 + tanh(inner)), x.dtype());
}

Standardized standardize(const Value& x, const Axes& axes, double epsilon) {
  const Value wide = widen(x);
  const Value centre = mean(wide, axes);
  Standardized result = rms_standardize(wide - centre, axes, epsilon);
  result.mean = centre;
  return result;
}

Standardized rms_standardize(const Value& x, const Axes& axes, double epsilon) {
  const Value wide = widen(x);
  const Value inverse = 1 / sqrt(mean(wide * wide, axes) + epsilon);
  return {wide * inverse, {}, inverse};
}

Value scale_and_shift(const Value& x, const Value& scale, const Value& bias) {
  const Value scaled = scale ? x * cast(scale, x.dtype()) : x;
  return bias ? scaled + cast(bias, x.dtype()) : scaled;
}

}  // namespace treadle::ops
