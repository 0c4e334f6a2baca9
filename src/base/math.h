#pragma once

#include <bit>
#include <cstdint>

namespace treadle {

/// Integer division and remainder that round down. The divisor is positive.
constexpr int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t floor_mod(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

constexpr bool is_power_of_two(int64_t a) { return a > 0 && (a & (a - 1)) == 0; }
constexpr int64_t ceil_power_of_two(int64_t a) { return static_cast<int64_t>(std::bit_ceil<uint64_t>(a)); }
constexpr int64_t floor_power_of_two(int64_t a) { return static_cast<int64_t>(std::bit_floor<uint64_t>(a)); }
constexpr int floor_log2(int64_t a) { return static_cast<int>(std::bit_width<uint64_t>(a)) - 1; }

}  // namespace treadle
