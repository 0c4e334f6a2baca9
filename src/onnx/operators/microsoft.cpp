// The operators that ONNX Runtime's optimiser and quantiser write.

#include <cmath>

#include "onnx/operators/common.h"
#include "onnx/operators/convolution.h"
#include "ops/attention.h"
#include "ops/matmul.h"
#include "ops/nn.h"

namespace treadle::onnx {
namespace {

Value plus_input(const Value& x, const Call& call, size_t input) { return call.has(input) ? x + call.input(input) : x; }

Results skip_normalization(const Call& call, bool centres) {
  const Value sum = plus_input(call.input(0) + call.input(1), call, centres ? 4 : 3);
  const Standardized standard = (centres ? standardize : rms_standardize)(sum, {-1}, call.real("epsilon", 1e-12));
  const Value y = scale_and_shift(standard.value, call.input(2), centres ? call.optional_input(3) : Value());
  return {cast(y, sum.dtype()), standard.mean, standard.inverse_deviation, sum};
}

Results embed_normalization(Call& call) {
  const Value tokens = call.input(0);
  require_rank(tokens, 2, 2, "input_ids");
  Value total = take(call.input(2), tokens, 0) +
                take(call.input(3), call.has(8) ? call.input(8) : iota(DType::i32, {tokens.shape()[1]}, 0), 0);
  if (call.has(1)) total = total + take(call.input(4), call.input(1), 0);
  const Value y =
      scale_and_shift(standardize(total, {-1}, call.real("epsilon", 1e-12)).value, call.input(5), call.input(6));
  const Value lengths = call.has(7) ? squeeze(sum(call.input(7), {1}), {1})
                                    : full({tokens.shape()[0]}, Scalar::from_integer(DType::i32, 0));
  return {cast(y, total.dtype()), lengths, total};
}

Value self_attention(Call& call) {
  require<Unsupported>(!call.has(4) && !call.wants(1) && !call.flag("do_rotary"),
                       "a past state and rotary embeddings are not supported");
  const Value x = call.input(0);
  require_rank(x, 3, 3, "the input");
  const Value projected = plus_input(matmul(x, call.input(1)), call, 2);
  const Expr tokens = x.shape()[1];
  std::vector<Value> parts =
      split(projected, call.sizes_from("qkv_hidden_sizes", SIZE_MAX).value_or(Shape(3, projected.shape()[2] / 3)), 2);
  require(parts.size() == 3, "qkv_hidden_sizes must have 3 numbers");
  for (Value& part : parts)
    part = swap_axes(reshape(part, {x.shape()[0], tokens, call.integer("num_heads"), -1}), 1, 2);

  Value bias = call.optional_input(5);
  if (call.has(3)) {
    const Value mask = call.input(3);
    require_rank(mask, 1, 3, "mask_index");
    require<Unsupported>(hints().decide(equal(mask.shape()[0], x.shape()[0])),
                         "a mask_index with start positions is not supported");
    const Value visible = mask.rank() == 1
                              ? iota(mask.dtype(), {tokens}, 0) < along_axis(mask, 0, 4)
                              : reshape(mask > 0, {x.shape()[0], 1, mask.rank() == 2 ? 1 : tokens, tokens});
    const Value penalty = where(visible, 0, scalar(x.dtype(), call.real("mask_filter_value", -10000)));
    bias = bias ? bias + penalty : penalty;
  }
  const double scale = call.real("scale", 0) != 0
                           ? call.real("scale")
                           : 1 / std::sqrt(static_cast<double>(hints().fix(parts[0].shape()[3])));
  const Value y = attention(parts[0], parts[1], parts[2], {scale, call.flag("unidirectional"), bias});
  return reshape(swap_axes(y, 1, 2), {x.shape()[0], tokens, y.shape()[1] * y.shape()[3]});
}

Value fused_matmul(Call& call) {
  require<Unsupported>(!call.flag("transBatchA") && !call.flag("transBatchB"), "transposed batches are not supported");
  const auto operand = [&](size_t input, std::string_view transposed) {
    return call.flag(transposed) && call.input(input).rank() > 1 ? swap_axes(call.input(input), -1, -2)
                                                                 : call.input(input);
  };
  return cast(widen(matmul(operand(0, "transA"), operand(1, "transB"))) * call.real("alpha", 1), call.input(0).dtype());
}

Value fused_convolution(Call& call) {
  const Value y = plus_input(convolve(call, call.input(0), call.input(1), call.optional_input(2)), call, 3);
  const std::vector<double> parameters = call.reals("activation_params");
  const auto parameter = [&](size_t i) {
    require(i < parameters.size(), "activation_params has too few numbers");
    return parameters[i];
  };
  switch (call.choice("activation", {"", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid"})) {
    case 1: return relu(y);
    case 2: return tanh(y);
    case 3: return sigmoid(y);
    case 4: return where(y < 0, y * parameter(0), y);
    case 5: return minimum(maximum(y, parameter(0)), parameter(1));
    case 6: return minimum(relu(y * parameter(0) + parameter(1)), 1);
    default: return y;
  }
}

/// B[column, block, byte] holds each column's weights, in blocks that share a scale and a zero point.
Value matmul_n_bits(Call& call) {
  const int64_t bits = call.integer("bits", 4);
  require<Unsupported>((bits == 2 || bits == 4 || bits == 8) && !call.has(4), "it takes 2, 4 or 8 bits, and no g_idx");
  const Expr columns = call.integer("N");
  const int64_t block = call.integer("block_size");
  require(block > 0, "block_size must be positive, got {}", block);
  const Expr blocks = sym::ceil_div(call.integer("K"), block);
  const auto unpacked = [&](const Value& bytes) {
    const Shape shape{columns, bytes.size() * (8 / bits) / columns};
    return cast(bits == 8 ? reshape(bytes, shape)
                          : unpack_codes(reshape(bytes, {bytes.size()}), bits == 4 ? DType::u4 : DType::u2, shape),
                DType::f32);
  };
  Value zeros = scalar(DType::f32, 1 << (bits - 1));
  if (call.has(3)) {
    zeros = is_float(call.input(3).dtype())
                ? cast(call.input(3), DType::f32)
                : split(unpacked(call.input(3)), {blocks, round_up(blocks, 8 / bits) - blocks}, 1)[0];
    zeros = reshape(zeros, {columns, blocks, 1});
  }
  const Value weights = (reshape(unpacked(call.input(1)), {columns, blocks, block}) - zeros) *
                        cast(reshape(call.input(2), {columns, blocks, 1}), DType::f32);
  const Value matrix = slice(reshape(weights, {columns, blocks * block}), 1, 0, call.integer("K"));
  return plus_input(matmul(call.input(0), swap_axes(cast(matrix, call.input(0).dtype()), 0, 1)), call, 5);
}

}  // namespace

void add_microsoft(Registry& registry) {
  registry.add("com.microsoft:Attention", self_attention);
  registry.add("com.microsoft:BiasGelu", [](Call& call) { return gelu(call.input(0) + call.input(1)); });
  registry.add("com.microsoft:EmbedLayerNormalization", embed_normalization);
  registry.add("com.microsoft:FastGelu", [](Call& call) { return gelu_tanh(plus_input(call.input(0), call, 1)); });
  registry.add("com.microsoft:FusedConv", fused_convolution);
  registry.add("com.microsoft:FusedMatMul", fused_matmul);
  registry.add("com.microsoft:Gelu", [](Call& call) { return gelu(call.input(0)); });
  registry.add("com.microsoft:MatMulNBits", matmul_n_bits);
  registry.add("com.microsoft:QuickGelu",
               [](Call& call) { return call.input(0) * sigmoid(call.input(0) * call.real("alpha", 1.702F)); });
  registry.add("com.microsoft:SkipLayerNormalization", [](Call& call) { return skip_normalization(call, true); });
  registry.add("com.microsoft:SkipSimplifiedLayerNormalization",
               [](Call& call) { return skip_normalization(call, false); });
}

}  // namespace treadle::onnx
