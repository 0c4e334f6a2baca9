#pragma once

#include "ops/value.h"

// Functions of floats that are composed from the elementwise operations. Each keeps its relative accuracy near zero.
namespace treadle::ops {

Value sign(const Value& x);
Value is_inf(const Value& x);
Value log1p(const Value& x);
Value expm1(const Value& x);

Value tan(const Value& x);
Value asin(const Value& x);
Value acos(const Value& x);
Value atan(const Value& x);
Value sinh(const Value& x);
Value cosh(const Value& x);
Value asinh(const Value& x);
Value acosh(const Value& x);
Value atanh(const Value& x);

/// Of integers: the remainder with the divisor's sign.
Value floor_mod(const Value& a, const Value& b);
/// Of floats: the remainder with the dividend's sign.
Value fmod(const Value& a, const Value& b);
/// Of integers, wrapping on overflow. A negative exponent rounds the result towards zero.
Value integer_pow(const Value& base, const Value& exponent);

}  // namespace treadle::ops
