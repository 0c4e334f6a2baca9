// log and pow. Both use log m = 2 atanh s, where s = (m - 1) / (m + 1).
#include <cmath>
#include <numbers>

#include "ir/assembler.h"
#include "ir/math/floats.h"
#include "ir/math/functions.h"

namespace treadle::ir::math {
namespace {

/// x = mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
struct Normalized {
  Value mantissa;
  Value exponent;
};

Normalized normalize(const Value& x) {
  const Format format = Format::of(x);
  const Value is_subnormal = x < std::ldexp(1.0, 1 - format.bias);
  const Value bits = bitcast(select(is_subnormal, x * std::ldexp(1.0, format.width), x), format.signed_word);
  const auto lowest = static_cast<int64_t>(Scalar::from_double(format.real, std::numbers::sqrt2 / 2).bits);
  const Value above = bits - lowest;
  const Value exponent = cast(cast(above >> format.fraction_bits, DType::i32), format.real);
  return {bitcast((above & format.fraction_mask()) + lowest, format.real),
          select(is_subnormal, exponent - format.width, exponent)};
}

/// log2 x, for a finite x above 0, with the further bits that a large exponent will magnify.
Split accurate_log2(const Value& x) {
  const Format format = Format::of(x);
  const auto [m, exponent] = normalize(x);
  const Value inverse = reciprocal(m + 1.0);
  const Value sum_high = split(m + 1.0).high;
  const Value sum_low = m - (sum_high - 1.0);

  // s = head + tail, where the head is short enough to have an exact cube.
  const Value head = leading_bits((m - 1.0) * inverse, (format.fraction_bits + 1) / 3);
  const Value tail = fma(-head, sum_low, fma(-head, sum_high, m - 1.0)) * inverse;
  const Value s = head + tail;
  const Value square = s * s;
  const Value higher_terms = square * square * (s * 3.0) * polynomial(square, format.coefficients.atanh);
  const Value tail_terms = fma(tail, fma(head, s + head, square), higher_terms);
  const Split thrice_atanh = split_sum(head * 3.0, head * head * head, fma(tail, 3.0, tail_terms));

  // The constant is 2 / (3 ln 2).
  const Product log2_m = multiply(thrice_atanh, split_constant(x, 0.9617966939259756, 5.0577616648125907e-17));
  return split_sum(exponent, log2_m.high, log2_m.low);
}

/// The powers that a few exactly rounded operations give.
std::optional<Value> simple_power(const Value& base, double exponent) {
  if (exponent == 3) return base * base * base;
  if (exponent == 4) return (base * base) * (base * base);
  if (exponent == -1) return 1.0 / base;
  // By its bits, since a shader compiler may drop the abs of a root, which leaves the root of -0 negative.
  if (exponent == 0.5) return select(equal(base, -infinity), infinity, flip_sign(sqrt(base), sign_bit(base)));
  return std::nullopt;
}

}  // namespace

Value expand_log(const Value& x) {
  const auto [m, exponent] = normalize(x);
  const Value f = m - 1.0;
  const Value s = f * reciprocal(m + 1.0);
  const Value square = s * s;
  const Value series = square * fma(square, polynomial(square, Format::of(x).coefficients.atanh), 1.0 / 3);
  // 2s = f - sf, which leaves the rounding of s in a small term.
  const Value log_m = fma(s, fma(series, 2.0, -f), f);
  const Value result = fma(exponent, std::numbers::ln2, log_m);
  return select(x > 0.0, select(x < infinity, result, x),
                select(equal(x, 0.0), constant_like(x, -infinity), not_a_number));
}

Value expand_pow(const Value& base, const Value& exponent) {
  if (const auto known = exponent.assembler()->constant_value(exponent.id())) {
    if (const auto simple = simple_power(base, known->to_double())) return *simple;
  }
  const Value size = abs(base);
  const Value is_zero = equal(size, 0.0);
  const Value is_extreme = is_zero | equal(size, infinity);
  // Beyond this exponent, every base but 1 overflows or vanishes.
  const Value ordinary = accurate_exp2(multiply(split(clamp(exponent, -0x1p70, 0x1p70)), accurate_log2(size)));
  const Value magnitude =
      select(is_extreme, select(is_zero ^ (exponent > 0.0), constant_like(base, infinity), 0.0), ordinary);

  const Value is_fraction = floor(exponent) < exponent;
  const Value is_odd = ~is_fraction & (floor(exponent * 0.5) < exponent * 0.5);
  const Value result = select(is_odd, flip_sign(magnitude, sign_bit(base)), magnitude);
  const Value is_undefined = is_nan(base) | is_nan(exponent) | ((base < 0.0) & ~is_extreme & is_fraction);
  return select(equal(base, 1.0) | equal(exponent, 0.0), 1.0, select(is_undefined, not_a_number, result));
}

}  // namespace treadle::ir::math
