#include "kernels/random/distributions.h"

#include <numbers>

#include "kernels/circle.h"

namespace treadle::kernels {
namespace {

/// The first word is the more significant, so that a draw's leading bits do not depend on its type.
Value draw_bits(Words words, bool is_wide) {
  const Value first = words();
  return is_wide ? cast(first, DType::u64) << 32 | cast(words(), DType::u64) : first;
}

double unit_of(DType real) { return real == DType::f64 ? 0x1p-64 : 0x1p-32; }

/// -2 log `u`, for a positive uniform. The hardware's logarithm is off by a fixed amount, which matters only near 1.
Value squared_radius(const Value& u) {
  if (u.dtype() == DType::f64) return 0 - 2 * log(u);
  const Value t = 1 - u;
  const Value series = fma(t, fma(t, fma(t, fma(t, 2.0 / 5, 2.0 / 4), 2.0 / 3), 1), 2);
  return select(t < 1.0 / 16, t * series, fast_log2(u) * (-2 * std::numbers::ln2));
}

}  // namespace

Value draw_uniform(Words words, DType real) {
  const int excess = real == DType::f64 ? 11 : 8;
  return cast(draw_bits(words, real == DType::f64) >> excess, real) * (unit_of(real) * (1 << excess));
}

Value draw_positive_uniform(Words words, DType real) {
  return fma(cast(draw_bits(words, real == DType::f64), real), unit_of(real), unit_of(real) / 2);
}

std::array<Value, 2> draw_normals(Words words, DType real) {
  const Value radius = sqrt(squared_radius(draw_positive_uniform(words, real)));
  // Two bits choose a quarter of the circle, and the rest an angle in it.
  const Value bits = draw_bits(words, real == DType::f64);
  const Value within = cast(bitcast(bits, real == DType::f64 ? DType::i64 : DType::i32), real);
  const auto [x, y] = on_unit_circle(cast(bits, DType::i32), within * (unit_of(real) * std::numbers::pi / 2));
  return {radius * x, radius * y};
}

Value draw_integer(Words words, const Value& greatest) {
  const bool is_wide = greatest.dtype() == DType::u64;
  const Value high = draw_bits(words, is_wide);
  const Value low = draw_bits(words, is_wide);
  const Value count = greatest + 1;
  const Value middle = high * count;
  const Value carry = cast(middle + multiply_high(low, count) < middle, greatest.dtype());
  return select(equal(count, 0), high, multiply_high(high, count) + carry);
}

}  // namespace treadle::kernels
