#pragma once

#include "ops/reduce.h"

// Activations and norms. Narrow floats are computed in float32.
namespace treadle::ops {

Value relu(const Value& x);
Value sigmoid(const Value& x);
Value softplus(const Value& x);
Value gelu(const Value& x);
Value gelu_tanh(const Value& x);

/// The mean over `axes`, the reciprocal of the deviation, and `x` scaled by them; all in `x`'s compute type.
struct Standardized {
  Value value;
  Value mean;
  Value inverse_deviation;
};
Standardized standardize(const Value& x, const Axes& axes, double epsilon);

/// `x` over its root mean square along `axes`, in its compute type. There is no `mean`.
Standardized rms_standardize(const Value& x, const Axes& axes, double epsilon);

/// `x * scale + bias` in the type of `x`. Either may be empty.
Value scale_and_shift(const Value& x, const Value& scale, const Value& bias);

}  // namespace treadle::ops
