#include "ops/attention.h"

#include <cmath>

#include "onnx/operators/common.h"
#include "ops/matmul.h"

namespace treadle::onnx {
namespace {

/// As [batch, head, token, feature].
Value with_heads(const Call& call, const Value& x, std::string_view head_count) {
  require_rank(x, 3, 4, "an input");
  return x.rank() == 4 ? x : swap_axes(reshape(x, {x.shape()[0], x.shape()[1], call.integer(head_count), -1}), 1, 2);
}

Value without_heads(const Value& x) {
  return reshape(swap_axes(x, 1, 2), {x.shape()[0], x.shape()[2], x.shape()[1] * x.shape()[3]});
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

/// What is added to the scores, or nothing.
Value bias_of(const Call& call, DType dtype, const Expr& queries, const Expr& keys) {
  const Value minus_infinity = scalar(dtype, -HUGE_VAL);
  Value bias = call.optional_input(3);
  if (bias) {
    require_rank(bias, 1, 4, "attn_mask");
    bias = bias.dtype() == DType::boolean ? where(bias, 0, minus_infinity) : cast(bias, dtype);
    std::vector<Expr> after(bias.rank());
    after.back() = keys - bias.shape().back();
    if (hints().decide(after.back() > 0)) bias = pad(bias, std::vector<Expr>(bias.rank()), after, minus_infinity);
  }
  const auto keep_only = [&](const Value& visible) {
    bias = where(visible, bias ? bias : scalar(dtype, 0), minus_infinity);
  };
  if (call.flag("is_causal")) {
    const Expr past = call.has(4) ? call.input(4).shape()[2] : 0;
    keep_only(from_formula(DType::boolean, {queries, keys},
                           [&](const Coordinates& at) { return (at[1] <= at[0] + past).indicator(); }));
  }
  if (call.has(6)) keep_only(iota(DType::i64, {keys}, 0) < along_axis(call.input(6), 0, 4));
  return bias;
}

Results attention_node(Call& call) {
  const Value q = with_heads(call, call.input(0), "q_num_heads");
  const auto with_past = [&](size_t present, size_t past) {
    const Value x = with_heads(call, call.input(present), "kv_num_heads");
    return call.has(past) ? concat({call.input(past), x}, 2) : x;
  };
  Results results{{}, with_past(1, 4), with_past(2, 5)};
  const Value k = repeat_heads(results[1].tensors[0], q.shape()[1]);
  const Value v = repeat_heads(results[2].tensors[0], q.shape()[1]);
  const double scale = scale_of(call, q);
  const double cap = call.real("softcap", 0);
  const Value bias = bias_of(call, q.dtype(), q.shape()[2], k.shape()[2]);
  Value y;
  if (cap <= 0 && !call.wants(3) && v.dtype() == q.dtype()) {
    y = attention(q, k, v, {.scale = scale, .bias = bias});
  } else {
    std::vector<Value> stages{widen(matmul(q, swap_axes(k, 2, 3))) * scale};
    stages.push_back(cap > 0 ? tanh(stages[0] / cap) * cap : stages[0]);
    stages.push_back(bias ? stages[1] + widen(bias) : stages[1]);
    stages.push_back(softmax(stages[2], {-1}));
    y = cast(matmul(cast(stages[3], v.dtype()), v), q.dtype());
    const int64_t mode = call.integer("qk_matmul_output_mode", 0);
    require(mode >= 0 && mode <= 3, "qk_matmul_output_mode must be 0 to 3, got {}", mode);
    // ONNX's reference gives the capped scores in mode 0 as well.
    results.emplace_back(cast(stages[std::max<int64_t>(mode, 1)], q.dtype()));
  }
  results[0] = call.input(0).rank() == 3 ? without_heads(y) : y;
  return results;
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
  return call.input(0).rank() == 3 ? without_heads(y) : y;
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
