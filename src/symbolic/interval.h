#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace treadle::sym {

/// The closed range of values that an expression can take. The ends of int64 stand for "unbounded".
struct Interval {
  static constexpr int64_t unbounded = std::numeric_limits<int64_t>::max();

  int64_t min = -unbounded;
  int64_t max = unbounded;

  static Interval exactly(int64_t value) { return {std::max(value, -unbounded), std::max(value, -unbounded)}; }

  bool is_point() const { return min == max && min != unbounded && min != -unbounded; }
  bool inside(int64_t lowest, int64_t highest) const { return lowest <= min && max <= highest; }
};

Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
/// Rounds down, and takes the divisor to be positive.
Interval operator/(Interval a, Interval b);

}  // namespace treadle::sym
