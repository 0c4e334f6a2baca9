#include "ir/legalize/bits.h"

#include <bit>

#include "base/dtype.h"
#include "base/error.h"

namespace treadle::ir {
namespace {

using kernel::Value;

constexpr uint32_t f32_infinity = 0x7F800000;
constexpr uint32_t f16_infinity = 0x7C00;
constexpr uint32_t f16_to_f32_bias = (127 - 15) << 23;

void require_convertible(DType narrow) {
  require<Unsupported>(narrow == DType::f16 || narrow == DType::bf16,
                       "this device can move {} values but not convert them; store them as float16", narrow);
}

/// Drops the lowest `count` bits, rounding to nearest even.
Value round_off(const Value& bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + (bits >> count & 1)) >> count;
}

}  // namespace

Value unsigned_multiply_high(const Value& a, const Value& b) {
  const int half = bit_width(a.dtype()) / 2;
  const int64_t mask = (int64_t{1} << half) - 1;
  const Value first = (a >> half) * (b & mask) + ((a & mask) * (b & mask) >> half);
  const Value second = (a & mask) * (b >> half) + (first & mask);
  return (a >> half) * (b >> half) + (first >> half) + (second >> half);
}

Value float_from_narrow_bits(const Value& bits, DType narrow) {
  require_convertible(narrow);
  if (narrow == DType::bf16) return bitcast(bits << 16, DType::f32);
  const Value magnitude = bits & 0x7FFF;
  // No step goes through a subnormal f32, which a GPU may flush.
  const Value subnormal = bitcast(cast(magnitude, DType::f32) * 0x1p-24, DType::u32);
  const Value normal =
      select(magnitude < f16_infinity, (magnitude << 13) + f16_to_f32_bias, magnitude << 13 | f32_infinity);
  return bitcast(select(magnitude < 0x400, subnormal, normal) | (bits & 0x8000) << 16, DType::f32);
}

Value narrow_bits_from_float(const Value& real, DType narrow) {
  require_convertible(narrow);
  const Value bits = bitcast(real, DType::u32);
  const Value magnitude = bits & 0x7FFFFFFF;
  const Value is_nan = magnitude > f32_infinity;
  if (narrow == DType::bf16) return select(is_nan, bits >> 16 | 0x40, round_off(bits, 16));
  const Value subnormal = cast(round(abs(real) * 0x1p24), DType::u32);
  const Value normal = min(round_off(magnitude - f16_to_f32_bias, 13), f16_infinity);
  const Value rounded = select(magnitude < std::bit_cast<uint32_t>(0x1p-14F), subnormal, normal);
  return select(is_nan, 0x7E00, rounded) | (bits >> 16 & 0x8000);
}

}  // namespace treadle::ir
