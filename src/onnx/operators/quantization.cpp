#include "onnx/operators/common.h"
#include "onnx/operators/convolution.h"
#include "ops/codes.h"
#include "ops/matmul.h"

namespace treadle::onnx {
namespace {

using enum DType;

/// A scale or zero point for the whole tensor, for each place along `axis`, or for each block along it.
Value spread(const Call& call, const Value& parameter, const Value& x) {
  if (parameter.size() == 1) return as_scalar(parameter);
  const int axis = normalize_axis(call.integer("axis", 1), x.rank());
  const int64_t block = call.integer("block_size", 0);
  if (block <= 0) return along_axis(conform(parameter, {x.shape()[axis]}, "a scale or zero point"), axis, x.rank());
  Shape blocks = x.shape();
  blocks[axis] = ceil_div(blocks[axis], block);
  return reindex(conform(parameter, blocks, "a scale or zero point"), x.shape(), [&](Coordinates at) {
    at[axis] = at[axis] / block;
    return at;
  });
}

/// Rounds, shifts and clamps to the range of an integer type. The result is still a float.
Value to_range(const Value& scaled, const Value& zero, DType dtype) {
  const double values = static_cast<double>(int64_t{1} << std::min(bit_width(dtype), 32));
  const double lowest = is_signed_integer(dtype) ? -values / 2 : 0;
  const Value shifted = zero ? round(scaled) + cast(zero, scaled.dtype()) : round(scaled);
  return minimum(maximum(shifted, lowest), lowest + values - 1);
}

Results quantize(Call& call) {
  const Value x = call.input(0);
  const DType dtype = call.has(2) ? type_of(call, 2) : call.dtype("output_dtype", u8);
  const Value scale = decoded(call, 1);
  const DType precision = call.dtype("precision", is_float(scale.dtype()) ? scale.dtype() : f32);
  const Value scaled =
      cast(cast(widen(cast(x, precision)) / widen(cast(spread(call, scale, x), precision)), precision), f32);
  const Value zero = call.has(2) ? spread(call, decoded(call, 2), x) : Value();
  if (is_float(dtype))
    return {Datum(encode(zero ? scaled + zero : scaled, dtype, {call.flag("saturate", true)}), dtype)};
  const Value clamped = to_range(scaled, zero, dtype);
  return {is_coded(dtype) ? Datum(encode(clamped, dtype), dtype) : cast(clamped, dtype)};
}

Value dequantize(Call& call) {
  const Value x = decoded(call, 0);
  const Value scale = decoded(call, 1);
  const Value centred = call.has(2) ? cast(x, f32) - cast(spread(call, decoded(call, 2), x), f32) : cast(x, f32);
  return cast(centred * cast(spread(call, scale, x), f32), call.dtype("output_dtype", scale.dtype()));
}

Results dynamic_quantize(Call& call) {
  const Value x = call.input(0);
  const Axes all = axis_range(0, x.rank());
  const Value lowest = minimum(as_scalar(min(x, all)), 0);
  const Value range = maximum(as_scalar(max(x, all)), 0) - lowest;
  const Value scale = where(equal(range, 0), 1, range / 255);
  const Value zero = to_range(-lowest / scale, {}, u8);
  return {cast(to_range(x / scale, zero, u8), u8), scale, cast(zero, u8)};
}

/// A parameter that has one item, or one for each place along `axis` of `x`, or broadcasts as it is.
Value lined_up(const Value& parameter, const Value& x, int axis) {
  if (parameter.size() == 1) return as_scalar(parameter);
  return parameter.rank() == 1 ? along_axis(parameter, axis, x.rank()) : parameter;
}

Value centred(const Call& call, size_t data, size_t zero, int axis) {
  const Value x = decoded(call, data);
  const DType wide = is_float(x.dtype()) ? f32 : i32;
  return call.has(zero) ? cast(x, wide) - cast(lined_up(decoded(call, zero), x, axis), wide) : cast(x, wide);
}

/// For the QLinear operators, whose scales are inputs 1, 4 and 6. The axes are those of the first two in the result.
Results requantize(const Call& call, const Value& sums, int first_axis, int second_axis) {
  const auto scale = [&](size_t input, int axis) { return cast(lined_up(call.input(input), sums, axis), f32); };
  const Value scaled = cast(sums, f32) * (scale(1, first_axis) * scale(4, second_axis) / scale(6, first_axis));
  const DType dtype = type_of(call, 7);
  const Value zero = lined_up(decoded(call, 7), sums, first_axis);
  return {is_coded(dtype) ? Datum(encode(scaled + zero, dtype), dtype) : cast(to_range(scaled, zero, dtype), dtype)};
}

}  // namespace

void add_quantization(Registry& registry) {
  registry.add("ConvInteger",
               [](Call& call) { return convolve(call, centred(call, 0, 2, 1), centred(call, 1, 3, 0), {}); });
  registry.add("DequantizeLinear", dequantize, Codes::read);
  registry.add("DynamicQuantizeLinear", dynamic_quantize);
  registry.add("MatMulInteger", [](Call& call) { return matmul(centred(call, 0, 2, -2), centred(call, 1, 3, -1)); });
  registry.add("QLinearConv", [](Call& call) {
    return requantize(call, convolve(call, centred(call, 0, 2, 1), centred(call, 3, 5, 0), call.optional_input(8)), 1,
                      1);
  });
  registry.add(
      "QLinearMatMul",
      [](Call& call) { return requantize(call, matmul(centred(call, 0, 2, -2), centred(call, 3, 5, -1)), -2, -1); },
      Codes::read);
  registry.add("QuantizeLinear", quantize, Codes::read);
}

}  // namespace treadle::onnx
