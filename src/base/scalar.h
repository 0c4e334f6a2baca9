#pragma once

#include <cstdint>
#include <string>

#include "base/dtype.h"

namespace treadle {

float f16_to_float(uint16_t bits);
float bf16_to_float(uint16_t bits);
/// These round to the nearest value, ties to even.
uint16_t float_to_f16(float value);
uint16_t float_to_bf16(float value);

/// One value of a boolean, integer, f16, bf16, f32 or f64 type. Its conversions define what a cast means on every
/// device: integers wrap, floats round to nearest even, and a float becomes an integer by truncating and saturating
/// (NaN gives 0) in the integer's compute type.
struct Scalar {
  DType dtype = DType::f32;
  uint64_t bits = 0;  ///< As in memory, extended with zeros.

  static Scalar from_double(DType dtype, double value);
  static Scalar from_integer(DType dtype, int64_t value);
  static Scalar from_bits(DType dtype, uint64_t bits);
  /// Element `index` of an array, which may be unaligned.
  static Scalar read(DType dtype, const void* array, int64_t index);
  /// The least and greatest values; infinite for floats.
  static Scalar lowest(DType dtype);
  static Scalar highest(DType dtype);

  void write(void* array, int64_t index) const;
  double to_double() const;
  int64_t to_integer() const;
  Scalar cast(DType to) const;

  bool operator==(const Scalar&) const = default;
};

std::string to_string(const Scalar& scalar);

}  // namespace treadle
