#include "symbolic/interval.h"

#include "base/math.h"

namespace treadle::sym {
namespace {

constexpr int64_t unbounded = Interval::unbounded;

bool is_infinite(int64_t a) { return a >= unbounded || a <= -unbounded; }

/// A sum that gives way towards `outward`, the infinity on the side that is being bounded.
int64_t add_bounds(int64_t a, int64_t b, int64_t outward) {
  if (a == outward || b == outward) return outward;
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return a > 0 ? unbounded : -unbounded;
  return std::max(sum, -unbounded);
}

int64_t multiply_bounds(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || is_infinite(product))
    return (a < 0) == (b < 0) ? unbounded : -unbounded;
  return product;
}

int64_t divide_bounds(int64_t a, int64_t b) { return is_infinite(a) ? a : floor_div(a, std::max<int64_t>(b, 1)); }

}  // namespace

Interval operator+(Interval a, Interval b) {
  return {add_bounds(a.min, b.min, -unbounded), add_bounds(a.max, b.max, unbounded)};
}

Interval operator*(Interval a, Interval b) {
  const auto [min, max] = std::minmax({multiply_bounds(a.min, b.min), multiply_bounds(a.min, b.max),
                                       multiply_bounds(a.max, b.min), multiply_bounds(a.max, b.max)});
  return {min, max};
}

Interval operator/(Interval a, Interval b) {
  return {divide_bounds(a.min, a.min < 0 ? b.min : b.max), divide_bounds(a.max, a.max < 0 ? b.max : b.min)};
}

}  // namespace treadle::sym
