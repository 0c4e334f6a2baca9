#pragma once

#include "treadle/kernel/value.h"

// The transcendental functions of f32 and f64. Some drivers round an fma twice, and some simplify (a + b) - a, so
// nothing here relies on either: products that must be exact are of values whose low bits were masked off.
namespace treadle::ir::math {

using kernel::Value;

Value expand_exp(const Value& x);
Value expand_tanh(const Value& x);
Value expand_erf(const Value& x);

Value expand_log(const Value& x);
Value expand_pow(const Value& base, const Value& exponent);

Value expand_sin(const Value& x);
Value expand_cos(const Value& x);

}  // namespace treadle::ir::math
