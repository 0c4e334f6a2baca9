#pragma once

#include <optional>

#include "ops/value.h"

// Tensors of real numbers that are held as small codes. What is done to one here keeps its codes as they are in memory.
namespace treadle::ops {

/// Each element is `(code - zero) * scale`, or `table[code] * scale`.
struct Quantized {
  Value codes;
  DType format = DType::u8;     ///< Of the codes. If kernels lack it, they are as ops/codes.h has them.
  Value scale;                  ///< Of the codes' rank. A size of 1 serves the whole axis.
  Value zero;                   ///< Likewise, and decoded. It may be empty.
  std::vector<int64_t> blocks;  ///< For each axis, how many neighbours share a scale and a zero point.
  DType dtype = DType::f32;     ///< Of the elements.
  Value table;                  ///< Of float32. It may be empty.
};

/// `scale` and `zero` have one element, or one for each place along `axis`, or one for each `block` along it.
Quantized quantized(const Value& codes, DType format, const Value& scale, const Value& zero, int64_t axis = 0,
                    int64_t block = 0);

/// Whether the host can tell that every element of an integer tensor is `number`. An empty value is 0.
bool is_everywhere(const Value& x, int64_t number);

/// Its scale or its zero point, with the shape of its codes. Empty stays empty.
Value for_each_code(const Quantized& x, const Value& parameter);
Value dequantize(const Quantized& x);
Quantized transpose(const Quantized& x, const std::vector<int64_t>& axes);
/// Dequantises only what it takes.
Value take(const Quantized& x, const Value& indices, int64_t axis);

/// Whether its scale and zero point vary at most along `axis`.
bool varies_only_along(const Quantized& x, std::optional<int64_t> axis);
/// Whether they do, and the codes are int8 or uint8.
bool has_byte_codes(const Quantized& x, std::optional<int64_t> axis = {});

/// Rounds, adds `zero` unless it is empty, and clamps to the range of an integer type. The result is still a float.
Value round_into_range(const Value& scaled, const Value& zero, DType dtype);

/// As uint8, with the one scale and zero point that just span the range of `x` and zero.
Quantized quantize_dynamically(const Value& x);

/// int8 as it is, or uint8 less 128.
Value as_signed_bytes(const Value& codes);

}  // namespace treadle::ops
