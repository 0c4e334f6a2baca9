#pragma once

#include "ops/reduce.h"

// Activations and norms. Narrow floats are computed in float32.
namespace treadle::ops {

Value relu(const Value& x);
Value sigmoid(const Value& x);
Value silu(const Value& x);
Value softplus(const Value& x);
Value gelu(const Value& x);
Value gelu_tanh(const Value& x);
constexpr double gelu_cubic = 0.044715;

/// Of float32, by the hardware's approximations: for results that are rounded to a narrower type, or summed.
Value quick_exp(const Value& x);
/// What `gelu_tanh` multiplies by, for an argument of `dtype` that has been widened.
Value gelu_tanh_gate(const Value& wide, DType dtype);

/// The mean over `axes`, the reciprocal of the deviation, and `x` scaled by them; all in `x`'s compute type.
struct Standardized {
  Value value;
  Value mean;
  Value inverse_deviation;
  Value mean_square;  ///< About the mean.
};
Standardized standardize(const Value& x, const Axes& axes, double epsilon);

/// `x` over its root mean square along `axes`, in its compute type. There is no `mean`.
Standardized rms_standardize(const Value& x, const Axes& axes, double epsilon);

/// Either of those, then scaled, shifted and in the type of `x`, with a gradient that keeps only `x` and the
/// statistics.
Standardized normalize(const Value& x, const Axes& axes, double epsilon, bool centres, const Value& scale,
                       const Value& bias);
struct NormDetails {
  Axes axes;
  Value mean;
  Value inverse_deviation;
};

/// `x * scale + bias` in the type of `x`. Either may be empty.
Value scale_and_shift(const Value& x, const Value& scale, const Value& bias);

}  // namespace treadle::ops
