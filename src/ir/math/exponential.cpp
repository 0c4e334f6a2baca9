// exp, and the functions that are made from it. Those of f32 sit in inner loops, so they use the hardware's 2^x.
#include <numbers>

#include "ir/math/floats.h"
#include "ir/math/functions.h"

namespace treadle::ir::math {
namespace {

using std::numbers::log2e;

/// What the nearest double leaves of log2(e).
constexpr double log2e_remainder = 2.0355273740931033e-17;

/// e^x = e^r * 2^n * 2^n. Halving the exponent keeps 2^n normal even where the result is not.
Value exp_single(const Value& x) {
  constexpr double rounder = 0x1.8p23 + 127;
  const Value bounded = clamp(x, -110.0, 90.0);
  const Value aligned = fma(bounded, log2e / 2, rounder);
  const Value n = abs(aligned) - rounder;  // `abs` is free, and keeps a driver from cancelling the constants.
  const Split ln4 = split_constant(x, 2 * std::numbers::ln2, 0);
  const Value r = fma(n, -ln4.low, fma(n, -ln4.high, bounded));
  const Value scale = bitcast(bitcast(aligned, DType::u32) << 23, DType::f32);
  return abs(fast_exp2(r * log2e) * scale) * scale;  // Here it keeps one from squaring the scale, which can overflow.
}

Value exp_double(const Value& x) {
  return accurate_exp2(multiply(split(clamp(x, -800.0, 800.0)), split_constant(x, log2e, log2e_remainder)));
}

Value exp2(const Value& x) { return x.dtype() == DType::f32 ? fast_exp2(x) : accurate_exp2({x, constant_like(x, 0)}); }

}  // namespace

Value expand_exp(const Value& x) { return x.dtype() == DType::f32 ? exp_single(x) : exp_double(x); }

Value expand_tanh(const Value& x) {
  const Value size = abs(x);
  const Value square = x * x;
  const Value small = fma(square * polynomial(square, Format::of(x).coefficients.tanh), size, size);
  const Value large = fma(reciprocal(exp2(size * (2 * log2e)) + 1.0), -2.0, 1.0);
  return flip_sign(select(size >= 0.55, large, small), sign_bit(x));
}

Value expand_erf(const Value& x) {
  const Format format = Format::of(x);
  const Value size = abs(x);
  const double saturation = format.is_single() ? 4 : 6;
  const Value small = fma(polynomial(x * x, format.coefficients.erf), size, size);
  const Value large = 1.0 - exp2(polynomial(select(size < saturation, size, saturation), format.coefficients.erfc));
  return flip_sign(select(size >= 0.875, large, small), sign_bit(x));
}

}  // namespace treadle::ir::math
