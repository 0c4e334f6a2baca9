// Norms, products and activations that the optimiser has joined into one node.
#include "onnx/operators/common.h"
#include "onnx/operators/convolution.h"
#include "onnx/operators/microsoft/groups.h"
#include "onnx/operators/products.h"
#include "onnx/operators/quantization.h"
#include "ops/matmul.h"
#include "ops/nn.h"

namespace treadle::onnx {
namespace {

Results skip_normalization(const Call& call, bool centres) {
  const Value sum = plus_input(call.input(0) + call.input(1), call, centres ? 4 : 3);
  const Standardized standard = (centres ? standardize : rms_standardize)(sum, {-1}, call.real("epsilon", 1e-12));
  const Value y = scale_and_shift(standard.value, call.input(2), centres ? call.optional_input(3) : Value());
  return {cast(y, sum.dtype()), standard.mean, standard.inverse_deviation, sum};
}

/// `table` gives the rows of the word, position or segment table (input 2, 3 or 4) at some indices.
Results embed_and_normalize(const Call& call, FunctionRef<Value(size_t, const Value&)> table, const Value& positions,
                            const Value& scale, const Value& bias) {
  const Value tokens = call.input(0);
  require_rank(tokens, 2, 2, "input_ids");
  Value total = table(2, tokens) + table(3, positions ? positions : iota(DType::i32, {tokens.shape()[1]}, 0));
  if (call.has(1)) total = total + table(4, call.input(1));
  const Value y = scale_and_shift(standardize(total, {-1}, call.real("epsilon", 1e-12)).value, scale, bias);
  const Value lengths = call.has(7) ? squeeze(sum(call.input(7), {1}), {1})
                                    : full({tokens.shape()[0]}, Scalar::from_integer(DType::i32, 0));
  return {cast(y, total.dtype()), lengths, total};
}

Results embed_normalization(Call& call) {
  const auto table = [&](size_t input, const Value& indices) { return take(call.input(input), indices, 0); };
  return embed_and_normalize(call, table, call.optional_input(8), call.input(5), call.input(6));
}

Results quantized_embed_normalization(Call& call) {
  const auto codes = [&](size_t input) { return quantized_input(call, input, input + 6, input + 11); };
  const auto table = [&](size_t input, const Value& indices) { return take(codes(input), indices, 0); };
  return embed_and_normalize(call, table, {}, dequantize(codes(5)), dequantize(codes(6)));
}

Value fused_matmul(Call& call) {
  const auto operand = [&](size_t input, std::string_view transposed, std::string_view rows_first) {
    const Value x = call.flag(rows_first) ? move_axis(call.input(input), 0, -2) : call.input(input);
    return call.flag(transposed) && x.rank() > 1 ? swap_axes(x, -1, -2) : x;
  };
  const Value product = matmul(operand(0, "transA", "transBatchA"), operand(1, "transB", "transBatchB"));
  return cast(widen(product) * call.real("alpha", 1), product.dtype());
}

/// The activation that the attribute names, with up to two `parameters`.
Value activated(const Call& call, const Value& y, const std::vector<double>& parameters) {
  const auto parameter = [&](size_t i) {
    require(i < parameters.size(), "the activation has too few parameters");
    return parameters[i];
  };
  switch (call.choice("activation",
                      {"", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid", "Softplus", "Softsign"})) {
    case 1: return relu(y);
    case 2: return tanh(y);
    case 3: return sigmoid(y);
    case 4: return where(y < 0, y * parameter(0), y);
    case 5: return minimum(maximum(y, parameter(0)), parameter(1));
    case 6: return minimum(relu(y * parameter(0) + parameter(1)), 1);
    case 7: return softplus(y);
    case 8: return y / (1 + abs(y));
    default: return y;
  }
}

Value fused_convolution(Call& call) {
  const Value x = call.input(0);
  const Value y = with_bias(conv(x, call.input(1), conv_options(call, x, call.input(1))), call.optional_input(2));
  return activated(call, plus_input(y, call, 3), call.reals("activation_params"));
}

Value fused_gemm(Call& call) {
  const double usual_alpha = call.text("activation", "") == "LeakyRelu" ? 0.01 : 0.2;
  return activated(call, general_product(call),
                   {call.real("activation_alpha", usual_alpha), call.real("activation_beta", 0.5)});
}

}  // namespace

void add_fused_layers(Registry& registry) {
  registry.add("com.microsoft:BiasGelu", [](Call& call) { return gelu(call.input(0) + call.input(1)); });
  registry.add("com.microsoft:EmbedLayerNormalization", embed_normalization);
  registry.add("com.microsoft:FastGelu", [](Call& call) { return gelu_tanh(plus_input(call.input(0), call, 1)); });
  registry.add("com.microsoft:FusedConv", fused_convolution);
  registry.add("com.microsoft:FusedGemm", fused_gemm);
  registry.add("com.microsoft:FusedMatMul", fused_matmul);
  registry.add("com.microsoft:Gelu", [](Call& call) { return gelu(call.input(0)); });
  registry.add("com.microsoft:QEmbedLayerNormalization", quantized_embed_normalization);
  registry.add("com.microsoft:QuickGelu",
               [](Call& call) { return call.input(0) * sigmoid(call.input(0) * call.real("alpha", 1.702F)); });
  registry.add("com.microsoft:SkipLayerNormalization", [](Call& call) { return skip_normalization(call, true); });
  registry.add("com.microsoft:SkipSimplifiedLayerNormalization",
               [](Call& call) { return skip_normalization(call, false); });
}

}  // namespace treadle::onnx
