#include "ops/arithmetic.h"

#include <cmath>
#include <numbers>

#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/float_bits.h"
#include "ops/marks.h"
#include "ops/math.h"

namespace treadle::ops {
namespace {

/// Whether a remainder with the dividend's sign is one divisor short of that with the divisor's.
Value needs_borrow(const Value& remainder, const Value& divisor) {
  return not_equal(remainder, 0) & not_equal(remainder < 0, divisor < 0);
}

Value is_valid_shift(const Value& count) { return (count >= 0) & (count < bit_width(count.dtype())); }

}  // namespace

Value floor_divide(const Value& a, const Value& b) {
  if (is_integer(a.dtype())) return where(equal(b, 0), 0, a / b - cast(needs_borrow(a % b, b), a.dtype()));
  // The rounded quotient can reach a whole number that the true one falls short of, as in 1 // 0.1.
  const Value x = widen(a);
  const Value y = widen(b);
  const Value rest = fmod(x, y);
  const Value exact = round((x - rest) / y) - cast(needs_borrow(rest, y), x.dtype());
  const Value is_ordinary = is_finite(x) & is_finite(y) & not_equal(y, 0);
  return cast(where(is_ordinary, copysign(exact, x / y), floor(x / y)), a.dtype());
}

Value floor_remainder(const Value& a, const Value& b) {
  if (is_integer(a.dtype())) return where(equal(b, 0), 0, floor_mod(a, b));
  const Value rest = fmod(a, b);
  return known_as("remainder", {a, b}, copysign(where(needs_borrow(rest, b), rest + b, rest), b));
}

Value shift_left(const Value& x, const Value& count) {
  const Value is_valid = is_valid_shift(count);
  return where(is_valid, x << where(is_valid, count, 0), 0);
}

Value shift_right(const Value& x, const Value& count) {
  const Value is_valid = is_valid_shift(count);
  const Value shifted = x >> where(is_valid, count, bit_width(x.dtype()) - 1);
  return is_signed_integer(x.dtype()) ? shifted : where(is_valid, shifted, 0);
}

Value atan2(const Value& y, const Value& x) {
  using std::numbers::pi;
  const Value rise = abs(widen(y));
  const Value run = abs(widen(x));
  // Two zeros count as flat, and two infinities as a diagonal.
  const Value slope = where(equal(rise, run), cast(rise > 0, rise.dtype()), rise / run);
  const Value angle = atan(slope);
  return known_as("atan2", {y, x}, cast(copysign(where(signbit(x), pi - angle, angle), y), y.dtype()));
}

Value hypot(const Value& a, const Value& b) {
  const Value x = abs(widen(a));
  const Value y = abs(widen(b));
  // Scaling by a power of two loses nothing.
  const double scale = x.dtype() == DType::f64 ? 0x1p600 : 0x1p90;
  const double limit = x.dtype() == DType::f64 ? 0x1p400 : 0x1p50;
  const Value larger = maximum(x, y);
  const auto factor = [&](double if_large) {
    return where(larger > limit, if_large, where(larger < 1 / limit, 1 / if_large, scalar(x.dtype(), 1)));
  };
  const Value inward = factor(1 / scale);
  const Value u = x * inward;
  const Value v = y * inward;
  const Value length = where(is_inf(x) | is_inf(y), HUGE_VAL, sqrt(u * u + v * v) * factor(scale));
  return known_as("hypot", {a, b}, cast(length, a.dtype()));
}

Value logaddexp(const Value& a, const Value& b) {
  const Value x = widen(a);
  const Value y = widen(b);
  const Value total = maximum(x, y) + log1p(exp(where(equal(x, y), 0, -abs(x - y))));
  return known_as("logaddexp", {a, b}, cast(total, a.dtype()));
}

Value log2(const Value& x) {
  const Value wide = widen(x);
  const Value close = log(wide) * std::numbers::log2e;
  return known_as("log2", {x}, cast(where(has_no_fraction(wide), round(close), close), x.dtype()));
}

Value log10(const Value& x) {
  const Value wide = widen(x);
  const Value close = log(wide) * std::numbers::log10e;
  // From 10 up or a tenth down, a result within its own error of a whole number may as well be that number.
  const Value whole = round(close);
  const double error = wide.dtype() == DType::f64 ? 0x1p-51 : 0x1p-22;
  return known_as("log10", {x}, cast(where(abs(close - whole) <= abs(whole) * error, whole, close), x.dtype()));
}

}  // namespace treadle::ops
