#include "ops/float_bits.h"

#include <cmath>

#include "ops/create.h"
#include "ops/elementwise.h"

namespace treadle::ops {
namespace {

Value signed_bits(const Value& x) {
  const int width = bit_width(x.dtype());
  return bitcast(x, width == 64 ? DType::i64 : width == 32 ? DType::i32 : DType::i16);
}

}  // namespace

Value signbit(const Value& x) { return signed_bits(widen(x)) < 0; }

Value copysign(const Value& magnitude, const Value& sign) {
  const Value positive = abs(magnitude);
  return where(signbit(sign), -positive, positive);
}

Value is_finite(const Value& x) { return abs(x) < HUGE_VAL; }

Value has_no_fraction(const Value& x) { return equal(signed_bits(x) << (x.dtype() == DType::f64 ? 12 : 9), 0); }

Value without_fraction(const Value& x) {
  const int fraction_bits = x.dtype() == DType::f64 ? 52 : 23;
  return bitcast(signed_bits(x) >> fraction_bits << fraction_bits, x.dtype());
}

Value nextafter(const Value& from, const Value& towards) {
  // In integers, since devices may count subnormal floats as zero.
  const Value bits = signed_bits(from);
  const Value goal = signed_bits(towards);
  const Value magnitude = scalar(Scalar::highest(bits.dtype()));
  const auto rank = [&](const Value& x) { return where(x < 0, -(x & magnitude), x); };
  const Value here = rank(bits);
  const Value there = rank(goal);
  const Value stepped = where(equal(here < there, here > 0), bits + 1, bits - 1);
  const Value next = where(equal(here, there), goal, where(equal(here, 0), (goal & ~magnitude) | 1, stepped));
  return where(is_nan(from) | is_nan(towards), from + towards, bitcast(next, from.dtype()));
}

}  // namespace treadle::ops
