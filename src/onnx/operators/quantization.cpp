#include "onnx/operators/quantization.h"

#include "onnx/operators/common.h"
#include "onnx/operators/convolution.h"
#include "ops/codes.h"
#include "ops/matmul.h"

namespace treadle::onnx {
namespace {

Value optional_decoded(const Call& call, size_t input) { return call.has(input) ? decoded(call, input) : Value(); }

/// `x` with the parameters of QuantizeLinear or DequantizeLinear.
Quantized with_linear_parameters(const Call& call, const Value& x, DType format) {
  if (call.has(2))
    require(type_of(call, 2) == format, "the zero point must be {}, as the codes are, got {}", format,
            type_of(call, 2));
  // The zero point of a small float is there to name the type. Its codes show that it is 0, which its value would not.
  const bool is_centred = is_float(format) && call.has(2) && is_everywhere(call.input(2), 0);
  return quantized(x, format, decoded(call, 1), is_centred ? Value() : optional_decoded(call, 2),
                   call.integer("axis", 1), call.integer("block_size", 0));
}

/// `scaled` is a float32 that has been divided by the scale.
Datum to_codes(const Value& scaled, const Value& zero, DType format, bool saturates = true) {
  if (is_float(format)) return {encode(zero ? scaled + zero : scaled, format, {saturates}), format};
  const Value clamped = round_into_range(scaled, zero, format);
  return is_coded(format) ? Datum(encode(clamped, format), format) : cast(clamped, format);
}

/// A parameter that has one item, or one for each place along `axis` from the end, or broadcasts as it is.
Value trailing_parameter(const Value& parameter, int axis) {
  if (!parameter || parameter.size() == 1) return parameter ? as_scalar(parameter) : parameter;
  return parameter.rank() == 1 ? along_axis(parameter, 0, -axis) : parameter;
}

/// The QLinear products have their operands at inputs 0 and 3, each followed by its scale and zero point, and then
/// those of the result. The axes, from the end, are those along which the operands' scales run in the result.
Results requantized_sums(const Call& call, const Value& sums, int first_axis, int second_axis) {
  const auto scale = [&](size_t input, int axis) { return product_parameter(call.input(input), axis); };
  const Value scaled = cast(sums, DType::f32) * (scale(1, first_axis) * scale(4, second_axis) / scale(6, first_axis));
  return {to_codes(scaled, trailing_parameter(decoded(call, 7), first_axis), type_of(call, 7))};
}

Results quantized_matmul(Call& call) {
  if (!call.datum(0).coded && !call.datum(3).coded)
    return requantized_sums(call, integer_matmul(centred_input(call, 0, 2, -2), centred_input(call, 3, 5, -1)), -2, -1);
  const auto real = [&](size_t codes, int axis) {
    return cast(decoded(call, codes), DType::f32) - product_parameter(decoded(call, codes + 2), axis);
  };
  return requantized_sums(call, matmul(real(0, -2), real(3, -1)), -2, -1);
}

Value integer_convolution(const Call& call, const Value& x, size_t x_zero, size_t weights, size_t weights_zero) {
  const Value w = call.input(weights);
  const Value zero = call.has(x_zero) ? as_scalar(call.input(x_zero)) : Value();
  return integer_conv({x, zero}, centred_input(call, weights, weights_zero, -w.rank()), conv_options(call, x, w));
}

Results dynamic_quantize_linear(Call& call) {
  const Quantized y = quantize_dynamically(call.input(0));
  return {y.codes, as_scalar(y.scale), as_scalar(y.zero)};
}

}  // namespace

Datum dequantized(Quantized x) {
  Datum datum = dequantize(x);
  datum.quantized = std::make_shared<const Quantized>(std::move(x));
  return datum;
}

Quantized quantized_input(const Call& call, size_t codes, size_t scale, size_t zero, int64_t axis) {
  return quantized(call.input(codes), type_of(call, codes), call.input(scale), optional_decoded(call, zero), axis);
}

Results requantized(const Call& call, const Value& x, size_t scale, size_t like) {
  const Value zero = call.has(scale + 1) ? as_scalar(call.input(scale + 1)) : Value();
  return {to_codes(x / as_scalar(call.input(scale)), zero, type_of(call, zero ? scale + 1 : like))};
}

Centred centred_input(const Call& call, size_t codes, size_t zero, int axis) {
  return {call.input(codes), trailing_parameter(call.optional_input(zero), axis)};
}

Value product_parameter(const Value& parameter, int axis) {
  return cast(trailing_parameter(parameter, axis), DType::f32);
}

Results quantized_convolution(const Call& call, const Value& x) {
  const int channels = 1 - x.rank();
  return requantized_sums(call, with_bias(integer_convolution(call, x, 2, 3, 5), call.optional_input(8)), channels,
                          channels);
}

Results dequantize_linear(Call& call) {
  require(type_of(call, 0) != DType::string, "strings cannot be dequantised");
  Quantized x = with_linear_parameters(call, call.input(0), type_of(call, 0));
  x.dtype = call.dtype("output_dtype", x.dtype);
  return {dequantized(std::move(x))};
}

Results quantize_linear(Call& call) {
  const Value x = decoded(call, 0);
  const Quantized y =
      with_linear_parameters(call, x, call.has(2) ? type_of(call, 2) : call.dtype("output_dtype", DType::u8));
  const DType precision = call.dtype("precision", is_float(y.dtype) ? y.dtype : DType::f32);
  const Value quotient = widen(cast(x, precision)) / widen(cast(for_each_code(y, y.scale), precision));
  return {to_codes(cast(cast(quotient, precision), DType::f32), for_each_code(y, y.zero), y.format,
                   call.flag("saturate", true))};
}

void add_quantization(Registry& registry) {
  registry.add("ConvInteger", [](Call& call) { return integer_convolution(call, call.input(0), 2, 1, 3); });
  registry.add("DequantizeLinear", dequantize_linear, Codes::read);
  registry.add("DynamicQuantizeLinear", dynamic_quantize_linear);
  registry.add("MatMulInteger",
               [](Call& call) { return integer_matmul(centred_input(call, 0, 2, -2), centred_input(call, 1, 3, -1)); });
  registry.add("QLinearConv", [](Call& call) { return quantized_convolution(call, call.input(0)); });
  registry.add("QLinearMatMul", quantized_matmul, Codes::read);
  registry.add("QuantizeLinear", quantize_linear, Codes::read);
}

}  // namespace treadle::onnx
