#include "onnx/datum.h"

#include "base/error.h"
#include "graph/primitives/quantized.h"
#include "onnx/strings.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace treadle::onnx {

using namespace ops;

bool is_coded(DType dtype) { return dtype >= DType::f8e4m3fn && dtype <= DType::u2; }

Datum constant_datum(const formats::Array& array) {
  require<Unsupported>(!is_complex(array.dtype), "{} tensors are not supported", array.dtype);
  if (array.dtype == DType::string) {
    const auto [spans, text] = pack_strings(array);
    return string_datum(constant_datum(spans).tensors[0], constant_datum(text).tensors[0]);
  }
  const Shape shape(array.shape.begin(), array.shape.end());
  if (!is_coded(array.dtype)) return constant(array.dtype, shape, array.bytes);
  if (bit_width(array.dtype) == 8) return {constant(DType::u8, shape, array.bytes), array.dtype};
  return {unpack_codes(constant(DType::u8, {array.bytes.view.size()}, array.bytes), array.dtype, shape), array.dtype};
}

Value unpack_codes(const Value& bytes, DType dtype, const Shape& shape) {
  return apply_primitive(graph::Unpack(bit_width(dtype)), {bytes}, {DType::u8, shape});
}

Value pack_codes(const Value& codes, DType dtype) {
  const int bits = bit_width(dtype);
  const int per_byte = 8 / bits;
  const Value flat = reshape(codes, {codes.size()});
  Value bytes = scalar(DType::u8, 0);
  for (int i = 0; i < per_byte; ++i) {
    const auto source = [&](const Coordinates& at) { return Coordinates{at[0] * per_byte + i}; };
    bytes = bytes | (reindex(flat, {ceil_div(codes.size(), per_byte)}, source) << (i * bits));
  }
  return bytes;
}

}  // namespace treadle::onnx
