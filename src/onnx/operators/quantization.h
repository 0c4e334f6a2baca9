#pragma once

#include "onnx/registry.h"
#include "ops/quantized_products.h"

// What the operators on quantised tensors share.
namespace treadle::onnx {

/// The elements of `x`, which remember their codes so that products and gathers can read those instead.
Datum dequantized(ops::Quantized x);

/// The inputs at these positions as one tensor. Its parameters may vary along `axis`; the zero point may be omitted.
ops::Quantized quantized_input(const Call& call, size_t codes, size_t scale, size_t zero, int64_t axis = 0);

/// Real numbers, quantised by the scale at input `scale` and the zero point after it. Without a zero point, the result
/// has the type of the input `like`.
Results requantized(const Call& call, const Value& x, size_t scale, size_t like = 0);

/// An operand of a matrix product, whose zero point may vary along `axis`, or else broadcasts as it is.
ops::Centred centred_input(const Call& call, size_t codes, size_t zero, int axis);

/// A parameter of the rows (`axis` is -2) or columns (-1) of a product, in float32 and ready to broadcast over it.
Value product_parameter(const Value& parameter, int axis);

/// QLinearConv, with `x` in place of its first input.
Results quantized_convolution(const Call& call, const Value& x);

Results dequantize_linear(Call& call);
Results quantize_linear(Call& call);

}  // namespace treadle::onnx
