#include "ops/attention.h"

#include <cmath>

#include "onnx/operators/common.h"
#include "onnx/operators/microsoft/heads.h"
#include "ops/matmul.h"

namespace treadle::onnx {
namespace {

/// As [batch, head, token, feature].
Value with_heads(const Call& call, const Value& x, std::string_view head_count) {
  require_rank(x, 3, 4, "an input");
  return x.rank() == 4 ? x : swap_axes(reshape(x, {x.shape()[0], x.shape()[1], call.integer(head_count), -1}), 1, 2);
}

Value repeat_heads(const Value& x, const Expr& heads) {
  const Shape& s = x.shape();
  const int64_t own = hints().fix(s[1]);
  require(own > 0 && hints().fix(heads) % own == 0, "the query heads must be a multiple of the {} key heads", own);
  return reshape(broadcast_to(expand_dims(x, {2}), {s[0], s[1], heads / own, s[2], s[3]}), {s[0], heads, s[2], s[3]});
}

double scale_of(const Call& call, const Value& q) {
  return call.real("scale", 1 / std::sqrt(static_cast<double>(hints().fix(q.shape()[3]))));
}

/// What attn_mask adds to the scores, or nothing.
Value mask_of(const Call& call, DType dtype, const Expr& keys) {
  Value mask = call.optional_input(3);
  if (!mask) return mask;
  require_rank(mask, 1, 4, "attn_mask");
  const Value minus_infinity = scalar(dtype, -HUGE_VAL);
  mask = mask.dtype() == DType::boolean ? where(mask, 0, minus_infinity) : cast(mask, dtype);
  std::vector<Expr> after(mask.rank());
  after.back() = keys - mask.shape().back();
  return hints().decide(after.back() > 0) ? pad(mask, std::vector<Expr>(mask.rank()), after, minus_infinity) : mask;
}

Value keep_only(const Value& visible, const Value& bias, DType dtype) {
  return where(visible, bias ? bias : scalar(dtype, 0), scalar(dtype, -HUGE_VAL));
}

/// The first query sees one key besides the past ones.
Expr past_length(const Call& call) { return call.has(4) ? call.input(4).shape()[2] : 0; }

Value with_causal_mask(const Call& call, const Value& bias, const Value& q, const Expr& keys) {
  const auto is_visible = [&](const Coordinates& at) { return (at[1] <= at[0] + past_length(call)).indicator(); };
  return keep_only(from_formula(DType::boolean, {q.shape()[2], keys}, is_visible), bias, q.dtype());
}

Value with_padding_mask(const Call& call, const Value& bias, const Value& q, const Expr& keys) {
  return keep_only(iota(DType::i64, {keys}, 0) < along_axis(call.input(6), 0, 4), bias, q.dtype());
}

Value attend(const Call& call, const Value& q, Value k, Value v) {
  const Expr keys = k.shape()[2];
  const Expr seen = past_length(call) + q.shape()[2];
  AttentionOptions options{.scale = scale_of(call, q),
                           .causal = call.flag("is_causal") && hints().decide(seen <= keys),
                           .bias = mask_of(call, q.dtype(), keys),
                           .softcap = std::max(call.real("softcap", 0), 0.0)};
  if (call.flag("is_causal") && !options.causal) options.bias = with_causal_mask(call, options.bias, q, keys);
  // Lengths would move the diagonal, which ONNX leaves where it is.
  if (call.has(6) && options.causal) options.bias = with_padding_mask(call, options.bias, q, keys);
  if (call.has(6) && !options.causal) options.lengths = along_axis(call.input(6), 0, 2);
  if (options.causal) {
    k = slice(k, 2, 0, seen);
    v = slice(conform(v, {v.shape()[0], v.shape()[1], keys, v.shape()[3]}, "V"), 2, 0, seen);
    if (options.bias) options.bias = slice(options.bias, -1, 0, seen);
  }
  return attention(q, k, v, options);
}

/// The result, and the stage of the scores that the model asks for.
std::pair<Value, Value> attend_in_stages(const Call& call, const Value& q, const Value& k, const Value& v) {
  const Expr keys = k.shape()[2];
  Value bias = mask_of(call, q.dtype(), keys);
  if (call.flag("is_causal")) bias = with_causal_mask(call, bias, q, keys);
  if (call.has(6)) bias = with_padding_mask(call, bias, q, keys);
  const double cap = call.real("softcap", 0);
  std::vector<Value> stages{widen(matmul(q, swap_axes(repeat_heads(k, q.shape()[1]), 2, 3))) * scale_of(call, q)};
  stages.push_back(cap > 0 ? tanh(stages[0] / cap) * cap : stages[0]);
  stages.push_back(bias ? stages[1] + widen(bias) : stages[1]);
  stages.push_back(softmax(stages[2], {-1}));
  const int64_t mode = call.integer("qk_matmul_output_mode", 0);
  require(mode >= 0 && mode <= 3, "qk_matmul_output_mode must be 0 to 3, got {}", mode);
  // ONNX's reference gives the capped scores in mode 0 as well.
  return {cast(matmul(cast(stages[3], v.dtype()), repeat_heads(v, q.shape()[1])), q.dtype()),
          cast(stages[std::max<int64_t>(mode, 1)], q.dtype())};
}

Results attention_node(Call& call) {
  const Value q = with_heads(call, call.input(0), "q_num_heads");
  const auto with_past = [&](size_t present, size_t past) {
    const Value x = with_heads(call, call.input(present), "kv_num_heads");
    return call.has(past) ? concat({call.input(past), x}, 2) : x;
  };
  const Value k = with_past(1, 4);
  const Value v = with_past(2, 5);
  const auto shaped = [&](const Value& y) { return call.input(0).rank() == 3 ? merge_heads(y) : y; };
  if (!call.wants(3) && v.dtype() == q.dtype()) return {shaped(attend(call, q, k, v)), k, v};
  const auto [y, scores] = attend_in_stages(call, q, k, v);
  return {shaped(y), k, v, scores};
}

Value score_keys(Call& call) {
  const Value q = call.input(0);
  require_rank(q, 4, 4, "Q");
  require_rank(call.input(1), 4, 4, "K");
  const Value scores = widen(matmul(q, swap_axes(repeat_heads(call.input(1), q.shape()[1]), 2, 3))) * scale_of(call, q);
  return cast(scores, call.dtype("softmax_precision", scores.dtype()));
}

Value weigh_values(Call& call) {
  const Value v = call.input(1);
  require_rank(call.input(0), 4, 4, "the result of prob_mod");
  require_rank(v, 4, 4, "V");
  return cast(matmul(call.input(0), cast(repeat_heads(v, call.input(0).shape()[1]), call.input(0).dtype())), v.dtype());
}

Value rotary_embedding(Call& call) {
  const Value x = with_heads(call, call.input(0), "num_heads");
  const Expr size = x.shape()[3];
  const Expr rotated = call.integer("rotary_embedding_dim", 0) > 0 ? call.integer("rotary_embedding_dim") : size;
  const Expr half = rotated / 2;
  const auto table = [&](size_t input) {
    return expand_dims(call.has(3) ? take(call.input(input), call.input(3), 0) : call.input(input), {1});
  };
  const std::vector<Value> parts = split(x, {2 * half, size - 2 * half}, 3);
  const bool interleaved = call.flag("interleaved");
  const Value a = slice(parts[0], 3, 0, half, interleaved ? 2 : 1);
  const Value b = slice(parts[0], 3, interleaved ? 1 : half, half, interleaved ? 2 : 1);
  const int pair_axis = interleaved ? 4 : 3;
  const Value pairs = concat(
      {expand_dims(table(1) * a - table(2) * b, {pair_axis}), expand_dims(table(2) * a + table(1) * b, {pair_axis})},
      pair_axis);
  const Value y = concat({reshape(pairs, parts[0].shape()), parts[1]}, 3);
  return call.input(0).rank() == 3 ? merge_heads(y) : y;
}

}  // namespace

void add_attention(Registry& registry) {
  registry.add("Attention", attention_node);
  registry.add("RotaryEmbedding", rotary_embedding);
  // The two ends of FlexAttention.
  registry.add("treadle:ScoreKeys", score_keys);
  registry.add("treadle:WeighValues", weigh_values);
}

}  // namespace treadle::onnx
