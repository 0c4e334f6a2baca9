#include "onnx/check/compare.h"

#include <cmath>
#include <utility>

#include "base/format.h"
#include "base/scalar.h"

namespace treadle::onnx {
namespace {

using formats::Array;

/// A complex number counts as two elements.
Scalar element(const Array& array, int64_t index) {
  const char* data = array.bytes.view.data();
  if (is_complex(array.dtype)) return Scalar::read(array.dtype == DType::c64 ? DType::f32 : DType::f64, data, index);
  const int bits = bit_width(array.dtype);
  if (bits > 8 || (bits == 8 && !is_float(array.dtype))) return Scalar::read(array.dtype, data, index);
  uint64_t code = static_cast<uint8_t>(data[index * bits / 8]) >> (index * bits % 8) & ((1U << bits) - 1);
  const bool is_nan = (array.dtype == DType::f8e4m3fn && (code & 0x7F) == 0x7F) ||
                      (array.dtype == DType::f8e5m2 && (code & 0x7F) > 0x7C);
  return Scalar::from_bits(DType::u8, is_nan ? 0x7F : code);
}

bool is_close(const Scalar& actual, const Scalar& expected, const Tolerance& tolerance) {
  if (!is_float(expected.dtype)) return actual == expected;
  const double a = actual.to_double();
  const double b = expected.to_double();
  if (std::isnan(b)) return std::isnan(a);
  if (std::isinf(b)) return a == b;
  return std::abs(a - b) <= tolerance.absolute + tolerance.relative * std::abs(b);
}

std::vector<int64_t> coordinates(int64_t position, std::vector<int64_t> shape) {
  for (size_t axis = shape.size(); axis-- > 0;) position /= std::exchange(shape[axis], position % shape[axis]);
  return shape;
}

}  // namespace

std::optional<std::string> find_difference(const Array& actual, const Array& expected, const Tolerance& tolerance) {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape) {
    return formatted("expected {} {}, got {} {}", expected.dtype, expected.shape, actual.dtype, actual.shape);
  }
  if (expected.dtype == DType::string) {
    if (actual.strings == expected.strings) return std::nullopt;
    return formatted("expected {}, got {}", expected.strings, actual.strings);
  }
  const int parts = is_complex(expected.dtype) ? 2 : 1;
  const int64_t count = formats::checked_element_count(expected.shape) * parts;
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t index = count; index-- > 0;) {
    if (is_close(element(actual, index), element(expected, index), tolerance)) continue;
    ++wrong;
    first = index;
  }
  if (wrong == 0) return std::nullopt;
  return formatted("{} of {} values differ; at {}, expected {}, got {}", wrong, count,
                   coordinates(first / parts, expected.shape), element(expected, first), element(actual, first));
}

}  // namespace treadle::onnx
