#pragma once

#include "ops/conv.h"
#include "ops/quantized.h"

namespace treadle::ops {

/// int8 or uint8 codes, less a zero point that broadcasts against them, and may be empty.
struct Centred {
  Value codes;
  Value zero;
};

/// The exact product, in int32. Neither zero point may vary along the depth.
Value integer_matmul(const Centred& a, const Centred& b);
/// Likewise. `x` has one zero point, and `w` one, or one for each output channel.
Value integer_conv(const Centred& x, const Centred& w, const ConvOptions& options);

/// Weights as `kernels::QuantizedProblem` takes them: codes, scales, and zero points or a table if there are any.
struct PackedOperands {
  std::vector<Value> values;
  int bits = 0;
  int block = 0;
};
/// `b` has so many matrices side by side, and must be able to stay packed.
PackedOperands packed_operands(const Quantized& b, int64_t matrices);

/// A matrix of constants stays packed, if it has at most 8 bits and its blocks along the depth fill whole words.
Value matmul(const Value& a, const Quantized& b);
/// As `picked_matmul` of floats. `b` is as for `packed_operands`; for one matrix, `picks` may be empty.
Value picked_matmul(const Value& a, const Quantized& b, int64_t matrices, const Value& picks);
/// These multiply integers where the formats allow it.
Value matmul(const Quantized& a, const Quantized& b);
Value conv(const Quantized& x, const Quantized& w, const ConvOptions& options);

}  // namespace treadle::ops
