#include "ir/math/floats.h"

#include <cmath>
#include <numbers>

namespace treadle::ir::math {
namespace {

/// What the nearest double leaves of ln 2.
constexpr double ln2_remainder = 2.3190468138462996e-17;

/// 2^n, for a whole n in the range of normal exponents.
Value power_of_two(const Value& n) {
  const Format format = Format::of(n);
  // The sum has no bits after the point, so its lowest bits are the biased exponent.
  const Value aligned = n + (std::ldexp(1.5, format.fraction_bits) + format.bias);
  return bitcast(bitcast(aligned, format.word) << format.fraction_bits, format.real);
}

}  // namespace

Format Format::of(const Value& x) {
  if (x.dtype() == DType::f32) return {DType::f32, DType::u32, DType::i32, 32, 23, 127, f32_coefficients};
  return {DType::f64, DType::u64, DType::i64, 64, 52, 1023, f64_coefficients};
}

Value constant_like(const Value& like, double number) { return Value(number).in(*like.assembler(), like.dtype()); }

Value polynomial(const Value& x, const std::vector<double>& coefficients) {
  Value sum = coefficients.back();
  for (size_t i = coefficients.size() - 1; i-- > 0;) sum = fma(x, sum, coefficients[i]);
  return sum;
}

Value leading_bits(const Value& x, int count) {
  const Format format = Format::of(x);
  return bitcast(bitcast(x, format.word) & -(int64_t{1} << (format.fraction_bits + 1 - count)), format.real);
}

Split split(const Value& x) {
  const Value high = leading_bits(x, Format::of(x).half_precision());
  return {high, x - high};
}

Split split_sum(const Value& a, const Value& b, const Value& c) {
  const Value high = split(a + (b + c)).high;
  return {high, ((a - high) + b) + c};
}

Split split_constant(const Value& like, double rounded, double remainder) {
  const int shift = Format::of(like).half_precision() - 1 - std::ilogb(rounded);
  const double high = std::ldexp(std::round(std::ldexp(rounded, shift)), -shift);
  return {constant_like(like, high), constant_like(like, (rounded - high) + remainder)};
}

Product multiply(const Split& a, const Split& b) {
  return {a.high * b.high, fma(a.low, b.high + b.low, a.high * b.low)};
}

Value sign_bit(const Value& x) {
  const Format format = Format::of(x);
  return bitcast(x, format.word) & (uint64_t{1} << (format.width - 1));
}

Value flip_sign(const Value& x, const Value& sign) { return bitcast(bitcast(x, sign.dtype()) ^ sign, x.dtype()); }

Value reciprocal(const Value& x) { return x.dtype() == DType::f32 ? fast_reciprocal(x) : 1.0 / x; }

Value accurate_exp2(const Product& x) {
  const Format format = Format::of(x.high);
  const Value rough = x.high + x.low;
  const Value whole = round(rough);
  const Value rest = x.high - whole;
  const Value r = rest + x.low;
  const Value r_high = split(r).high;
  const Product linear =
      multiply({r_high, (rest - r_high) + x.low}, split_constant(r, std::numbers::ln2, ln2_remainder));
  const Split power = split_sum(1.0, linear.high, fma(r * r, polynomial(r, format.coefficients.exp2), linear.low));

  // Two steps reach the subnormals and infinity. `abs` keeps a driver from merging them.
  const Value first_step = floor(whole * 0.5);
  const Value result = abs((power.high + power.low) * power_of_two(first_step)) * power_of_two(whole - first_step);
  const double limit = 1.5 * format.bias;
  return select(rough > limit, infinity, select(rough < -limit, 0.0, result));
}

}  // namespace treadle::ir::math
