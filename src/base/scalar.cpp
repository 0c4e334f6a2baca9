#include "base/scalar.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"

namespace treadle {
namespace {

template <class Integer>
int64_t saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  if (value >= static_cast<double>(Limits::max())) return static_cast<int64_t>(Limits::max());
  return static_cast<int64_t>(static_cast<Integer>(value));
}

int64_t saturate(DType dtype, double value) {
  switch (compute_type(dtype)) {
    case DType::i32: return saturate<int32_t>(value);
    case DType::u32: return saturate<uint32_t>(value);
    case DType::u64: return saturate<uint64_t>(value);
    default: return saturate<int64_t>(value);
  }
}

/// Converts directly, since a 64-bit integer would be rounded twice on its way through double.
template <class Integer>
Scalar float_from_integer(DType dtype, Integer value) {
  return Scalar::from_double(dtype, dtype == DType::f64 ? static_cast<double>(value) : static_cast<float>(value));
}

}  // namespace

float f16_to_float(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t shifted = (bits & 0x7FFFU) << 13;
  if ((bits & 0x7C00U) == 0x7C00U) return std::bit_cast<float>(sign | 0x7F800000U | shifted);
  // Scaling moves the exponent to float's bias, and normalises subnormals.
  return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F));
}

uint16_t float_to_f16(float value) {
  const uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000U;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7E00U;
  if (magnitude >= 65520.0F) return sign | 0x7C00U;
  if (magnitude < 0x1p-14F) return sign | static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  const uint32_t rebiased = std::bit_cast<uint32_t>(magnitude) - (112U << 23);
  return sign | (rebiased + 0xFFFU + (rebiased >> 13 & 1U)) >> 13;
}

float bf16_to_float(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

uint16_t float_to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? bits >> 16 | 0x40U : (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16;
}

Scalar Scalar::from_bits(DType dtype, uint64_t bits) {
  if (dtype == DType::boolean) return {dtype, (bits & 0xFF) != 0 ? 1U : 0U};
  return {dtype, bit_width(dtype) < 64 ? bits & ((uint64_t{1} << bit_width(dtype)) - 1) : bits};
}

Scalar Scalar::from_double(DType dtype, double value) {
  switch (dtype) {
    case DType::boolean: return {dtype, value != 0 ? 1U : 0U};
    case DType::f16: return {dtype, float_to_f16(static_cast<float>(value))};
    case DType::bf16: return {dtype, float_to_bf16(static_cast<float>(value))};
    case DType::f32: return {dtype, std::bit_cast<uint32_t>(static_cast<float>(value))};
    case DType::f64: return {dtype, std::bit_cast<uint64_t>(value)};
    default:
      require<Unsupported>(is_integer(dtype), "{} values cannot be converted", dtype);
      return from_bits(dtype, saturate(dtype, value));
  }
}

Scalar Scalar::from_integer(DType dtype, int64_t value) {
  return is_integer(dtype) ? from_bits(dtype, value) : float_from_integer(dtype, value);
}

Scalar Scalar::read(DType dtype, const void* array, int64_t index) {
  const int64_t first_bit = index * bit_width(dtype);
  internal_check(bit_width(dtype) <= 64, "a scalar has at most 64 bits");
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(array) + first_bit / 8, byte_size(dtype, 1));
  return from_bits(dtype, bits >> first_bit % 8);
}

void Scalar::write(void* array, int64_t index) const {
  if (bit_width(dtype) >= 8) {
    std::memcpy(static_cast<char*>(array) + index * byte_width(dtype), &bits, byte_width(dtype));
    return;
  }
  const int64_t first_bit = index * bit_width(dtype);
  uint8_t& byte = static_cast<uint8_t*>(array)[first_bit / 8];
  byte = (byte & ~(from_bits(dtype, ~uint64_t{0}).bits << first_bit % 8)) | bits << first_bit % 8;
}

Scalar Scalar::lowest(DType dtype) {
  if (is_float(dtype)) return from_double(dtype, -std::numeric_limits<double>::infinity());
  return {dtype, is_signed_integer(dtype) ? uint64_t{1} << (bit_width(dtype) - 1) : 0};
}

Scalar Scalar::highest(DType dtype) {
  if (is_float(dtype)) return from_double(dtype, std::numeric_limits<double>::infinity());
  return from_bits(dtype, ~lowest(dtype).bits);
}

double Scalar::to_double() const {
  switch (dtype) {
    case DType::f16: return f16_to_float(bits);
    case DType::bf16: return bf16_to_float(bits);
    case DType::f32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case DType::f64: return std::bit_cast<double>(bits);
    case DType::u64: return static_cast<double>(bits);
    default:
      require<Unsupported>(!is_float(dtype) && !is_complex(dtype), "{} values cannot be converted", dtype);
      return static_cast<double>(to_integer());
  }
}

int64_t Scalar::to_integer() const {
  if (is_float(dtype)) return saturate<int64_t>(to_double());
  const int spare = is_signed_integer(dtype) ? 64 - bit_width(dtype) : 0;
  return static_cast<int64_t>(bits << spare) >> spare;
}

Scalar Scalar::cast(DType to) const {
  if (to == dtype) return *this;
  if (is_float(dtype)) return from_double(to, to_double());
  return dtype == DType::u64 && !is_integer(to) ? float_from_integer(to, bits) : from_integer(to, to_integer());
}

std::string to_string(const Scalar& scalar) {
  if (scalar.dtype == DType::boolean) return scalar.bits != 0 ? "true" : "false";
  if (scalar.dtype == DType::f64) return formatted("{}", scalar.to_double());
  if (is_float(scalar.dtype)) return formatted("{}", static_cast<float>(scalar.to_double()));
  return is_signed_integer(scalar.dtype) ? formatted("{}", scalar.to_integer()) : formatted("{}", scalar.bits);
}

}  // namespace treadle
