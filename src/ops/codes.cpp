#include "ops/codes.h"

#include <cmath>

#include "base/error.h"
#include "ops/create.h"
#include "ops/elementwise.h"

namespace treadle::ops {
namespace {

using enum DType;

struct Format {
  int mantissa_bits;
  int bias;
  int sign;                    ///< The sign bit.
  int largest;                 ///< The code of the largest finite value.
  int nan;                     ///< What a NaN becomes.
  int overflow;                ///< The code for too large a value.
  bool unsigned_zero = false;  ///< The code of -0 is the only NaN.
};

Format format_of(DType dtype) {
  switch (dtype) {
    case f8e4m3fn: return {3, 7, 0x80, 0x7E, 0x7F, 0x7F};
    case f8e4m3fnuz: return {3, 8, 0x80, 0x7F, 0x80, 0x80, true};
    case f8e5m2: return {2, 15, 0x80, 0x7B, 0x7E, 0x7C};
    case f8e5m2fnuz: return {2, 16, 0x80, 0x7F, 0x80, 0x80, true};
    case f4e2m1: return {1, 1, 0x8, 0x7, 0x8, 0x7};
    default: fail("{} is not a small float", dtype);
  }
}

Value power_of_two(const Value& exponent) { return bitcast((exponent + 127) << 23, f32); }

Value decode_float(const Value& code, const Format& format) {
  const Value magnitude = code & (format.sign - 1);
  const Value exponent = maximum(magnitude >> format.mantissa_bits, 1);
  const Value significand = magnitude - ((exponent - 1) << format.mantissa_bits);
  Value value = cast(significand, f32) * power_of_two(exponent - (format.bias + format.mantissa_bits));
  value = where(magnitude > format.largest, NAN, value);
  if (format.overflow > format.largest && format.overflow != format.nan)
    value = where(equal(magnitude, format.overflow), INFINITY, value);
  value = where(code >= format.sign, -value, value);
  return format.unsigned_zero ? where(equal(code, format.nan), NAN, value) : value;
}

Value encode_float(const Value& x, const Format& format, bool saturates) {
  const Value magnitude = minimum(abs(x), 1 << 20);
  const Value exponent = maximum((bitcast(magnitude, i32) >> 23) - 127, 1 - format.bias);
  // A significand that rounds up to the next power of two carries into the exponent by itself.
  const Value significand = cast(round(magnitude * power_of_two(format.mantissa_bits - exponent)), i32);
  Value code = ((exponent + (format.bias - 1)) << format.mantissa_bits) + significand;
  code = where(code > format.largest, saturates ? format.largest : format.overflow, code);
  const Value is_negative = bitcast(x, i32) < 0;
  code = where(format.unsigned_zero ? is_negative & (code > 0) : is_negative, code | format.sign, code);
  return where(is_nan(x), format.nan, code);
}

Value encode_exponent(const Value& x, const Encoding& encoding) {
  const Value bits = bitcast(abs(x), i32);
  const int carry = encoding.rounding == Encoding::Rounding::up        ? 0x7FFFFF
                    : encoding.rounding == Encoding::Rounding::nearest ? 0x400000
                                                                       : 0;
  const Value code = (minimum(bits, 0x7F800000) + carry) >> 23;
  return where(is_nan(x), 0xFF, encoding.saturates ? minimum(code, 0xFE) : code);
}

}  // namespace

Value decode(const Value& codes, DType dtype) {
  Value code = cast(codes, i32);
  if (dtype == f8e8m0) return where(equal(code, 0xFF), NAN, bitcast(maximum(code << 23, 1 << 22), f32));
  if (is_float(dtype)) return decode_float(code, format_of(dtype));
  const int sign = 1 << (bit_width(dtype) - 1);
  return is_signed_integer(dtype) ? (code ^ sign) - sign : code;
}

Value encode(const Value& x, DType dtype, const Encoding& encoding) {
  if (is_integer(dtype)) return cast(cast(x, i32) & ((1 << bit_width(dtype)) - 1), u8);
  const Value real = cast(x, f32);
  return cast(
      dtype == f8e8m0 ? encode_exponent(real, encoding) : encode_float(real, format_of(dtype), encoding.saturates), u8);
}

}  // namespace treadle::ops
