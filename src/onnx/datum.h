#pragma once

#include <optional>
#include <vector>

#include "formats/array.h"
#include "ops/value.h"

namespace treadle::ops {
struct Quantized;
}

namespace treadle::onnx {

using ops::Condition;
using ops::Coordinates;
using ops::Expr;
using ops::hints;
using ops::Value;
using sym::Shape;

using Integers = std::vector<int64_t>;

/// What a name in a graph stands for while it is traced. An optional is its content, or nothing.
struct Datum {
  enum class Kind : uint8_t {
    nothing,
    tensor,
    sequence,
    rows,       ///< What a loop has collected so far.
    more_rows,  ///< The same, after rows that earlier segments computed.
  };

  Datum() = default;
  Datum(Value value) : kind(value ? Kind::tensor : Kind::nothing), tensors(value ? 1 : 0, value) {}
  Datum(Kind kind, std::vector<Value> tensors) : kind(kind), tensors(std::move(tensors)) {}
  Datum(Value codes, DType dtype) : kind(Kind::tensor), tensors{std::move(codes)}, coded(dtype) {}

  Kind kind = Kind::nothing;
  std::vector<Value> tensors;
  /// Set for a type that kernels lack. The tensor is then uint8, and holds the bits of one element in each byte.
  /// Strings are two tensors instead: see onnx/strings.h.
  std::optional<DType> coded;
  std::shared_ptr<const ops::Quantized> quantized;  ///< What the tensor was dequantised from, if it was.
};

/// The 8-bit floats, and everything narrower.
bool is_coded(DType dtype);

/// The array's data is not copied.
Datum constant_datum(const formats::Array& array);

/// Between packed bytes, of rank 1, and one code an element.
Value unpack_codes(const Value& bytes, DType dtype, const Shape& shape);
Value pack_codes(const Value& codes, DType dtype);

}  // namespace treadle::onnx
