#pragma once

#include "treadle/array/types.h"

// The array API standard's elementwise functions. Operands broadcast, and are promoted to their `result_type`.
namespace treadle {

TREADLE_API Tensor abs(const Tensor& x);
TREADLE_API Tensor negative(const Tensor& x);
TREADLE_API Tensor positive(const Tensor& x);
TREADLE_API Tensor sign(const Tensor& x);
TREADLE_API Tensor square(const Tensor& x);
TREADLE_API Tensor reciprocal(const Tensor& x);
/// Integers stay as they are. `round` takes ties to even.
TREADLE_API Tensor floor(const Tensor& x);
TREADLE_API Tensor ceil(const Tensor& x);
TREADLE_API Tensor trunc(const Tensor& x);
TREADLE_API Tensor round(const Tensor& x);
/// New arrays, not views.
TREADLE_API Tensor real(const Tensor& x);
TREADLE_API Tensor imag(const Tensor& x);
TREADLE_API Tensor conj(const Tensor& x);
TREADLE_API Tensor angle(const Tensor& x);

/// Integers become the device's `default_float`.
TREADLE_API Tensor sqrt(const Tensor& x);
TREADLE_API Tensor exp(const Tensor& x);
TREADLE_API Tensor expm1(const Tensor& x);
TREADLE_API Tensor log(const Tensor& x);
TREADLE_API Tensor log1p(const Tensor& x);
TREADLE_API Tensor log2(const Tensor& x);
TREADLE_API Tensor log10(const Tensor& x);
TREADLE_API Tensor sin(const Tensor& x);
TREADLE_API Tensor cos(const Tensor& x);
TREADLE_API Tensor tan(const Tensor& x);
TREADLE_API Tensor asin(const Tensor& x);
TREADLE_API Tensor acos(const Tensor& x);
TREADLE_API Tensor atan(const Tensor& x);
TREADLE_API Tensor sinh(const Tensor& x);
TREADLE_API Tensor cosh(const Tensor& x);
TREADLE_API Tensor tanh(const Tensor& x);
TREADLE_API Tensor asinh(const Tensor& x);
TREADLE_API Tensor acosh(const Tensor& x);
TREADLE_API Tensor atanh(const Tensor& x);
TREADLE_API Tensor erf(const Tensor& x);

TREADLE_API Tensor isnan(const Tensor& x);
TREADLE_API Tensor isinf(const Tensor& x);
TREADLE_API Tensor isfinite(const Tensor& x);
TREADLE_API Tensor signbit(const Tensor& x);
TREADLE_API Tensor logical_not(const Tensor& x);
TREADLE_API Tensor bitwise_invert(const Tensor& x);

TREADLE_API Tensor add(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor subtract(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor multiply(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor divide(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor pow(const TensorLike& a, const TensorLike& b);
/// These round down, as Python does. Integers divided by zero give 0.
TREADLE_API Tensor floor_divide(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor remainder(const TensorLike& a, const TensorLike& b);
/// NaN if either is.
TREADLE_API Tensor maximum(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor minimum(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor atan2(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor hypot(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor logaddexp(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor copysign(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor nextafter(const TensorLike& a, const TensorLike& b);

TREADLE_API Tensor equal(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor not_equal(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor less(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor less_equal(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor greater(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor greater_equal(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor logical_and(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor logical_or(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor logical_xor(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor bitwise_and(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor bitwise_or(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor bitwise_xor(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor bitwise_left_shift(const TensorLike& a, const TensorLike& b);
TREADLE_API Tensor bitwise_right_shift(const TensorLike& a, const TensorLike& b);

/// The complex numbers with these parts.
TREADLE_API Tensor make_complex(const TensorLike& real, const TensorLike& imag);
TREADLE_API Tensor where(const Tensor& condition, const TensorLike& if_true, const TensorLike& if_false);
/// The result has the type of `x`, unless that is an integer and a limit is not.
TREADLE_API Tensor clip(const Tensor& x, const std::optional<TensorLike>& lowest,
                        const std::optional<TensorLike>& highest);
/// |a - b| <= atol + rtol |b|.
TREADLE_API Tensor isclose(const TensorLike& a, const TensorLike& b, double rtol = 1e-5, double atol = 1e-8,
                           bool equal_nan = false);

TREADLE_API Tensor relu(const Tensor& x);
TREADLE_API Tensor sigmoid(const Tensor& x);

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator+(const TensorLike& a, const TensorLike& b) { return add(a, b); }
inline Tensor operator-(const TensorLike& a, const TensorLike& b) { return subtract(a, b); }
inline Tensor operator*(const TensorLike& a, const TensorLike& b) { return multiply(a, b); }
inline Tensor operator/(const TensorLike& a, const TensorLike& b) { return divide(a, b); }
inline Tensor operator%(const TensorLike& a, const TensorLike& b) { return remainder(a, b); }
inline Tensor operator&(const TensorLike& a, const TensorLike& b) { return bitwise_and(a, b); }
inline Tensor operator|(const TensorLike& a, const TensorLike& b) { return bitwise_or(a, b); }
inline Tensor operator^(const TensorLike& a, const TensorLike& b) { return bitwise_xor(a, b); }
inline Tensor operator<<(const TensorLike& a, const TensorLike& b) { return bitwise_left_shift(a, b); }
inline Tensor operator>>(const TensorLike& a, const TensorLike& b) { return bitwise_right_shift(a, b); }
inline Tensor operator<(const TensorLike& a, const TensorLike& b) { return less(a, b); }
inline Tensor operator<=(const TensorLike& a, const TensorLike& b) { return less_equal(a, b); }
inline Tensor operator>(const TensorLike& a, const TensorLike& b) { return greater(a, b); }
inline Tensor operator>=(const TensorLike& a, const TensorLike& b) { return greater_equal(a, b); }

}  // namespace treadle
