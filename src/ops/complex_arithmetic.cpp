#include "ops/complex_arithmetic.h"

#include "base/error.h"
#include "ops/arithmetic.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

Parts bilinear(const Parts& a, const Parts& b, Value (*product)(const Value&, const Value&)) {
  if (!a.imaginary) return map_parts(b, [&](const Value& part) { return product(a.real, part); });
  if (!b.imaginary) return map_parts(a, [&](const Value& part) { return product(part, b.real); });
  return {product(a.real, b.real) - product(a.imaginary, b.imaginary),
          product(a.real, b.imaginary) + product(a.imaginary, b.real)};
}

}  // namespace

DType real_type(DType dtype) { return dtype == DType::c64 ? DType::f32 : dtype == DType::c128 ? DType::f64 : dtype; }
DType complex_type(DType dtype) { return real_type(dtype) == DType::f64 ? DType::c128 : DType::c64; }

Value imaginary_or_zeros(const Parts& z) {
  return z.imaginary ? z.imaginary : full(z.real.shape(), {z.real.dtype(), 0});
}

Parts map_parts(const Parts& z, FunctionRef<Value(const Value&)> function) {
  return {function(z.real), z.imaginary ? function(z.imaginary) : Value()};
}

Parts cast(const Parts& z, DType dtype) {
  if (dtype == DType::boolean) return {is_nonzero(z)};
  if (is_complex(dtype)) {
    const Parts converted = map_parts(z, [&](const Value& part) { return cast(part, real_type(dtype)); });
    return {converted.real, imaginary_or_zeros(converted)};
  }
  require(!z.imaginary, "cannot cast {} to {}; take the real part or the magnitude", complex_type(z.real.dtype()),
          dtype);
  return {cast(z.real, dtype)};
}

Parts where(const Value& condition, const Parts& if_true, const Parts& if_false) {
  const Value real = where(condition, if_true.real, if_false.real);
  if (!if_true.imaginary && !if_false.imaginary) return {real};
  return {real, where(condition, imaginary_or_zeros(if_true), imaginary_or_zeros(if_false))};
}

Value equal(const Parts& a, const Parts& b) {
  const Value same = equal(a.real, b.real);
  return a.imaginary || b.imaginary ? same & equal(imaginary_or_zeros(a), imaginary_or_zeros(b)) : same;
}

Value is_nonzero(const Parts& z) {
  const Value real = cast(z.real, DType::boolean);
  return z.imaginary ? real | cast(z.imaginary, DType::boolean) : real;
}

Parts conj(const Parts& z) { return {z.real, z.imaginary ? -z.imaginary : Value()}; }

Parts operator-(const Parts& z) {
  return map_parts(z, [](const Value& part) { return -part; });
}

Parts operator+(const Parts& a, const Parts& b) {
  const Value real = a.real + b.real;
  if (a.imaginary && b.imaginary) return {real, a.imaginary + b.imaginary};
  return {real,
          a.imaginary || b.imaginary ? broadcast_to(a.imaginary ? a.imaginary : b.imaginary, real.shape()) : Value()};
}

Parts operator-(const Parts& a, const Parts& b) {
  if (!a.imaginary && !b.imaginary) return {a.real - b.real};
  return {a.real - b.real, imaginary_or_zeros(a) - imaginary_or_zeros(b)};
}

Parts operator*(const Parts& a, const Parts& b) {
  return bilinear(a, b, [](const Value& x, const Value& y) { return x * y; });
}

Parts operator/(const Parts& a, const Parts& b) {
  if (!b.imaginary) return map_parts(a, [&](const Value& part) { return part / b.real; });
  // Smith's method: divide through by the divisor's larger part.
  const Value is_flat = abs(b.real) >= abs(b.imaginary);
  const Value larger = where(is_flat, b.real, b.imaginary);
  const Value smaller = where(is_flat, b.imaginary, b.real);
  const Value ratio = where(equal(larger, 0), 0, smaller / larger);
  const Value divisor = larger + smaller * ratio;
  const Value x = a.real;
  const Value y = imaginary_or_zeros(a);
  return {where(is_flat, x + y * ratio, x * ratio + y) / divisor,
          where(is_flat, y - x * ratio, y * ratio - x) / divisor};
}

Parts matmul(const Parts& a, const Parts& b) { return bilinear(a, b, matmul); }

Value abs(const Parts& z) { return z.imaginary ? hypot(z.real, z.imaginary) : abs(z.real); }

Value squared_magnitude(const Parts& z) {
  return z.imaginary ? z.real * z.real + z.imaginary * z.imaginary : z.real * z.real;
}

}  // namespace treadle::ops
