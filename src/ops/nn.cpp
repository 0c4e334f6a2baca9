#include "ops/nn.h"

#include <cmath>
#include <numbers>

#include "graph/primitives/elementwise.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/marks.h"
#include "ops/math.h"

namespace treadle::ops {
namespace {

Value in_hardware(ir::Op op, const Value& x) { return apply_primitive(graph::Elementwise(op), {x}, x.type()); }

}  // namespace

Value quick_exp(const Value& x) {
  return known_as("exp", {x}, in_hardware(ir::Op::fast_exp2, x * std::numbers::log2e));
}

Value relu(const Value& x) { return known_as("relu", {x}, maximum(x, 0)); }

Value sigmoid(const Value& x) { return known_as("sigmoid", {x}, 1 / (1 + exp(-x))); }

Value silu(const Value& x) { return known_as("silu", {x}, x * sigmoid(x)); }

Value softplus(const Value& x) { return known_as("softplus", {x}, relu(x) + log1p(exp(-abs(x)))); }

Value gelu(const Value& x) {
  const Value wide = widen(x);
  return known_as("gelu", {x}, cast(wide * 0.5 * (1 + erf(wide * (1 / std::numbers::sqrt2))), x.dtype()));
}

Value gelu_tanh_gate(const Value& wide, DType dtype) {
  const auto inner = [&](double factor) {
    const double linear = factor * std::sqrt(2 / std::numbers::pi);
    return wide * (wide * wide * (linear * gelu_cubic) + linear);
  };
  if (wide.dtype() == dtype) return 0.5 * (1 + tanh(inner(1)));
  const Value odds = in_hardware(ir::Op::fast_exp2, inner(-2 * std::numbers::log2e));
  return known_as("sigmoid", {inner(2)}, in_hardware(ir::Op::fast_reciprocal, 1 + odds));
}

Value gelu_tanh(const Value& x) {
  const Value wide = widen(x);
  return known_as("gelu_tanh", {x}, cast(wide * gelu_tanh_gate(wide, x.dtype()), x.dtype()));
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
  const Value mean_square = mean(wide * wide, axes);
  const Value inverse = 1 / sqrt(mean_square + epsilon);
  return {wide * inverse, {}, inverse, mean_square};
}

Standardized normalize(const Value& x, const Axes& axes, double epsilon, bool centres, const Value& scale,
                       const Value& bias) {
  Standardized norm = (centres ? standardize : rms_standardize)(apart(x), axes, epsilon);
  const DType wide = norm.value.dtype();
  norm.value = known_as("normalize", {x, scale ? scale : scalar(wide, 1), bias ? bias : scalar(wide, 0)},
                        cast(scale_and_shift(norm.value, scale, bias), x.dtype()),
                        NormDetails{axes, norm.mean, norm.inverse_deviation});
  return norm;
}

Value scale_and_shift(const Value& x, const Value& scale, const Value& bias) {
  const Value scaled = scale ? x * cast(scale, x.dtype()) : x;
  return bias ? scaled + cast(bias, x.dtype()) : scaled;
}

}  // namespace treadle::ops
