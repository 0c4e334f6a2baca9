#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "treadle/export.h"

namespace treadle {

/// Element types. Those under eight bits are packed, the first element in a byte's lowest bits.
enum class DType : uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
  f8e4m3fn,
  f8e4m3fnuz,
  f8e5m2,
  f8e5m2fnuz,
  f8e8m0,
  f4e2m1,
  i4,
  u4,
  i2,
  u2,
  string,
};

/// NumPy's name for the type, such as "float32".
TREADLE_API std::string to_string(DType dtype);

/// The bits that one element takes in memory; 0 for strings.
TREADLE_API int bit_width(DType dtype);

/// The element type that matches the C++ arithmetic type `T`.
template <class T>
  requires std::is_arithmetic_v<T>
constexpr DType dtype_of() {
  constexpr bool has_sign = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return DType::boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::f32 : DType::f64;
  if (sizeof(T) == 1) return has_sign ? DType::i8 : DType::u8;
  if (sizeof(T) == 2) return has_sign ? DType::i16 : DType::u16;
  if (sizeof(T) == 4) return has_sign ? DType::i32 : DType::u32;
  return has_sign ? DType::i64 : DType::u64;
}

}  // namespace treadle
