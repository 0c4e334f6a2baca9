// Casts, as `Scalar::cast` defines them.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/conversion.cpp"
#include "device/cpu/simd/targets.h"
// After the targets.
#include "device/cpu/simd/elementwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {
namespace {

uint32_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }
float float_of(uint32_t bits) { return std::bit_cast<float>(bits); }

float widen_f16(uint32_t bits) {
  const uint32_t shifted = (bits & 0x7FFFU) << 13;
  const uint32_t exponent = bits & 0x7C00U;
  // A subnormal is read as if it had a leading 1, which is then taken away.
  const uint32_t subnormal = bits_of(float_of(shifted + (113U << 23)) - 0x1p-14F);
  const uint32_t other = shifted + (exponent == 0x7C00U ? 224U << 23 : 112U << 23);
  return float_of((bits & 0x8000U) << 16 | (exponent == 0 ? subnormal : other));
}

uint32_t narrow_f16(float value) {
  const uint32_t magnitude = bits_of(value) & 0x7FFFFFFFU;
  const uint32_t rebiased = magnitude - (112U << 23);
  const uint32_t normal = std::min((rebiased + 0xFFFU + (rebiased >> 13 & 1U)) >> 13, 0x7C00U);
  // The last place of 0.5 is the unit of subnormals, so the addition rounds to one.
  const uint32_t subnormal = bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F);
  const uint32_t number = magnitude < 113U << 23 ? subnormal : normal;
  return (bits_of(value) >> 16 & 0x8000U) | (magnitude > 0x7F800000U ? 0x7E00U : number);
}

uint32_t narrow_bf16(float value) {
  const uint32_t bits = bits_of(value);
  return std::isnan(value) ? bits >> 16 | 0x40U : (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16;
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    constexpr auto lowest = static_cast<From>(Limits::min());
    constexpr From too_high = static_cast<From>(To{1} << (Limits::digits - 1)) * 2;
    const From raised = value < lowest ? lowest : value;
    const auto truncated = static_cast<To>(raised < too_high ? raised : 0);
    return value >= too_high ? Limits::max() : truncated;
  } else {
    return static_cast<To>(value);
  }
}

template <class From>
Routine cast_from(DType to) {
  switch (to) {
    case DType::boolean: return elementwise([](From a) { return a != 0; });
    case DType::i32: return elementwise([](From a) { return convert<int32_t>(a); });
    case DType::u32: return elementwise([](From a) { return convert<uint32_t>(a); });
    case DType::i64: return elementwise([](From a) { return convert<int64_t>(a); });
    case DType::u64: return elementwise([](From a) { return convert<uint64_t>(a); });
    case DType::f32: return elementwise([](From a) { return convert<float>(a); });
    case DType::f64: return elementwise([](From a) { return convert<double>(a); });
    default: return nullptr;
  }
}

}  // namespace

Routine find_cast(DType from, DType to) {
  if (to == DType::f16) return elementwise([](float a) { return narrow_f16(a); });
  if (to == DType::bf16) return elementwise([](float a) { return narrow_bf16(a); });
  if (to == DType::i8 || to == DType::u8) return elementwise([](uint32_t a) { return a & 0xFFU; });
  if (to == DType::i16 || to == DType::u16) return elementwise([](uint32_t a) { return a & 0xFFFFU; });
  switch (from) {
    case DType::i8: return elementwise([](uint32_t a) { return (a ^ 0x80U) - 0x80U; });
    case DType::i16: return elementwise([](uint32_t a) { return (a ^ 0x8000U) - 0x8000U; });
    case DType::f16: return elementwise([](uint32_t a) { return widen_f16(a); });
    case DType::bf16: return elementwise([](uint32_t a) { return a << 16; });
    case DType::boolean:
    case DType::i32: return cast_from<int32_t>(to);
    case DType::u32: return cast_from<uint32_t>(to);
    case DType::i64: return cast_from<int64_t>(to);
    case DType::u64: return cast_from<uint64_t>(to);
    case DType::f32: return cast_from<float>(to);
    case DType::f64: return cast_from<double>(to);
    default: return nullptr;
  }
}

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace treadle::device::cpu {

Routine cast_routine(InstructionSet set, DType from, DType to) {
  const Routine routine = TREADLE_COMPILED_FOR(set, find_cast)(from, to);
  require<Unsupported>(routine != nullptr && from <= DType::f64, "kernels cannot convert {} to {}", from, to);
  return routine;
}

}  // namespace treadle::device::cpu
#endif
