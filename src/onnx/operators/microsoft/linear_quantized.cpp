// Operators from codes to codes. An operand is followed by its scale and its zero point.
#include "onnx/operators/common.h"
#include "onnx/operators/convolution.h"
#include "onnx/operators/microsoft/groups.h"
#include "onnx/operators/pooling.h"
#include "onnx/operators/quantization.h"
#include "ops/nn.h"

namespace treadle::onnx {
namespace {

Value real_input(const Call& call, size_t codes) {
  return dequantize(quantized_input(call, codes, codes + 1, codes + 2));
}

void add_quantized_unary(Registry& registry, std::string_view type, Value (*function)(const Call&, const Value&)) {
  registry.add(qualified_name("com.microsoft", type),
               Operator{[function](Call& call) { return requantized(call, function(call, real_input(call, 0)), 3); }});
}

/// Applies `function` with the channels first, wherever the attribute `channels_last` has them.
Value with_channels_first(const Call& call, const Value& x, FunctionRef<Value(const Value&)> function) {
  if (!call.flag("channels_last")) return function(x);
  require_rank(x, 3, formats::max_rank, "the input");
  return move_axis(function(move_axis(x, -1, 1)), 1, -1);
}

Value quantized_softmax(const Call& call, const Value& x) {
  const int axis = normalize_axis(call.integer("axis", -1), x.rank());
  return softmax(x, axis_range(axis, call.integer("opset") < 13 ? x.rank() : axis + 1));
}

Value quantized_mean(const Call& call, const Value& x) {
  const Axes axes = call.integers("axes").empty() ? axis_range(0, x.rank()) : call.integers("axes");
  return call.flag("keepdims", true) ? mean(x, axes) : squeeze(mean(x, axes), axes);
}

Results quantized_concat(Call& call) {
  std::vector<Value> parts;
  for (size_t input = 2; input < call.input_count(); input += 3) parts.push_back(real_input(call, input));
  return requantized(call, concat(parts, call.integer("axis")), 0);
}

Results quantized_gemm(Call& call) {
  const auto matrix = [&](size_t input, std::string_view transposed) {
    require_rank(call.input(input), 2, 2, "an operand");
    return call.flag(transposed) ? swap_axes(call.input(input), 0, 1) : call.input(input);
  };
  Value sums = integer_matmul({matrix(0, "transA"), centred_input(call, 0, 2, -2).zero},
                              {matrix(3, "transB"), centred_input(call, 3, 5, -1).zero});
  if (call.has(6)) sums = sums + call.input(6);
  const Value y = cast(sums, DType::f32) *
                  (product_parameter(call.input(1), -2) * call.real("alpha", 1) * product_parameter(call.input(4), -1));
  return call.has(7) ? requantized(call, y, 7) : Results{y};
}

}  // namespace

void add_linear_quantized(Registry& registry) {
  add_quantized_unary(registry, "QLinearAveragePool", [](const Call& call, const Value& input) {
    return with_channels_first(call, input, [&](const Value& x) {
      return average_pool(x, sliding_window(call, x), call.flag("count_include_pad"));
    });
  });
  add_quantized_unary(registry, "QLinearGlobalAveragePool", [](const Call& call, const Value& input) {
    return with_channels_first(call, input,
                               [](const Value& x) { return average_pool(x, PoolOptions::whole_plane(x)); });
  });
  add_quantized_unary(registry, "QLinearLeakyRelu",
                      [](const Call& call, const Value& x) { return where(x < 0, x * call.real("alpha", 0.01), x); });
  add_quantized_unary(registry, "QLinearReduceMean", quantized_mean);
  add_quantized_unary(registry, "QLinearSigmoid", [](const Call&, const Value& x) { return sigmoid(x); });
  add_quantized_unary(registry, "QLinearSoftmax", quantized_softmax);
  registry.add("com.microsoft:DequantizeLinear", dequantize_linear, Codes::read);
  registry.add("com.microsoft:QGemm", quantized_gemm);
  registry.add("com.microsoft:QLinearAdd",
               [](Call& call) { return requantized(call, real_input(call, 0) + real_input(call, 3), 6); });
  registry.add("com.microsoft:QLinearConcat", quantized_concat);
  registry.add("com.microsoft:QLinearConv", [](Call& call) {
    return with_channels_first(call, call.input(0),
                               [&](const Value& x) { return quantized_convolution(call, x)[0].tensors[0]; });
  });
  registry.add("com.microsoft:QLinearMul",
               [](Call& call) { return requantized(call, real_input(call, 0) * real_input(call, 3), 6); });
  registry.add("com.microsoft:QLinearWhere", [](Call& call) {
    return requantized(call, where(call.input(0), real_input(call, 1), real_input(call, 4)), 7, 1);
  });
  registry.add("com.microsoft:QuantizeLinear", quantize_linear, Codes::read);
}

}  // namespace treadle::onnx
