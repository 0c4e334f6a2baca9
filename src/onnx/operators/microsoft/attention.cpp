// Attention with a head of keys for each head of queries.
#include "ops/attention.h"

#include <array>
#include <cmath>

#include "onnx/operators/common.h"
#include "onnx/operators/microsoft/groups.h"
#include "onnx/operators/microsoft/heads.h"
#include "onnx/operators/products.h"
#include "onnx/operators/quantization.h"
#include "ops/matmul.h"

namespace treadle::onnx {
namespace {

struct Heads {
  Value queries;
  Value keys;
  Value values;
};

/// Which keys each query sees. It broadcasts to [batch, head, query, key].
Value visible_keys(const Value& mask, const Heads& heads) {
  const Expr& batch = heads.queries.shape()[0];
  const Expr& queries = heads.queries.shape()[2];
  const Expr& keys = heads.keys.shape()[2];
  require_rank(mask, 1, 4, "the mask");
  if (mask.rank() == 2) return expand_dims(mask > 0, {1, 2});
  if (mask.rank() == 3) return expand_dims(mask > 0, {1});
  if (mask.rank() == 4) {
    require(hints().decide(mask.shape()[2] >= keys && mask.shape()[3] >= keys), "a mask of shape {} is too small",
            describe(mask.shape()));
    return slice(slice(mask, 2, keys - queries, queries), 3, 0, keys) > 0;
  }
  // Where each sequence ends, and then maybe where each starts.
  const bool has_starts = hints().decide(equal(mask.size(), 2 * batch));
  require(has_starts || hints().decide(equal(mask.size(), batch) || equal(mask.size(), 3 * batch + 2)),
          "a mask of shape {} does not suit the queries, of shape {}", describe(mask.shape()),
          describe(heads.queries.shape()));
  const Value key = iota(mask.dtype(), {keys}, 0);
  const Value before_end = key < along_axis(slice(mask, 0, 0, batch), 0, 4);
  return has_starts ? before_end & (key >= along_axis(slice(mask, 0, batch, batch), 0, 4)) : before_end;
}

Value bias_with_mask(const Call& call, const Heads& heads, const Value& mask, const Value& bias) {
  if (!mask) return bias;
  const Value penalty =
      where(visible_keys(mask, heads), 0, scalar(heads.queries.dtype(), call.real("mask_filter_value", -10000)));
  return bias ? bias + penalty : penalty;
}

Value attend(const Call& call, const Heads& heads, const Value& bias) {
  return merge_heads(
      attention(heads.queries, heads.keys, heads.values,
                {.scale = score_scale(call, heads.queries), .causal = call.flag("unidirectional"), .bias = bias}));
}

/// The cache after this step: `past` and then `latest`, or a shared buffer with `latest` written after its `filled`
/// tokens. `seen` is the part that holds tokens.
struct Cache {
  Value whole;
  Value seen;
};

Cache extended_cache(const Value& past, const Value& latest, const std::optional<Expr>& filled) {
  if (!past) return {latest, latest};
  require_rank(past, 4, 4, "a past state");
  const Expr& room = past.shape()[2];
  const Expr end = filled.value_or(room) + latest.shape()[2];
  require(!filled || hints().decide(*filled >= 0 && end <= room),
          "past_sequence_length leaves no room in a past state of shape {}", describe(past.shape()));
  const Value seen = concat({slice(past, 2, 0, filled.value_or(room)), latest}, 2);
  return {filled ? concat({seen, slice(past, 2, end, room - end)}, 2) : seen, seen};
}

/// Rotary embeddings with the usual frequencies, for tokens from position `first` on.
Value with_default_rotation(const Call& call, const Value& x, const Expr& first) {
  const int64_t given = call.integer("rotary_embedding_dim", 0);
  const int64_t pairs = (given > 0 ? given : hints().fix(x.shape()[3])) / 2;
  const Expr& tokens = x.shape()[2];
  const Value frequencies = exp(iota(DType::f32, {pairs}, 0) * (-std::log(10000.0) / static_cast<double>(pairs)));
  const Value angles = (iota(DType::f32, {tokens, 1}, 0) + size_value(first, DType::f32)) * frequencies;
  return rotate_features(x, cos(angles), sin(angles), iota(DType::i32, {tokens}, 0), false);
}

/// Attention and QAttention, from their queries, keys and values side by side.
Results attend_to_projection(Call& call, const Value& projected, const Value& mask, const Value& past,
                             const Value& bias, const std::optional<Expr>& filled) {
  require_rank(projected, 3, 3, "the input");
  const std::vector<Value> parts =
      split(projected, call.sizes_from("qkv_hidden_sizes", SIZE_MAX).value_or(Shape(3, projected.shape()[2] / 3)), 2);
  require(parts.size() == 3, "qkv_hidden_sizes must have 3 numbers");
  const int64_t count = call.integer("num_heads");
  Heads heads{split_heads(parts[0], count), split_heads(parts[1], count), split_heads(parts[2], count)};
  if (past) require_rank(past, 5, 5, "past");
  if (call.flag("do_rotary")) {
    const Expr first = filled.value_or(past ? past.shape()[3] : 0);
    heads.queries = with_default_rotation(call, heads.queries, first);
    heads.keys = with_default_rotation(call, heads.keys, first);
  }
  const auto half = [&](int which) { return past ? take(past, size_value(which), 0) : past; };
  const Cache keys = extended_cache(half(0), heads.keys, filled);
  const Cache values = extended_cache(half(1), heads.values, filled);
  heads.keys = keys.seen;
  heads.values = values.seen;
  const Value y = attend(call, heads, bias_with_mask(call, heads, mask, bias));
  if (!call.wants(1)) return {y};
  return {y, concat({expand_dims(keys.whole, {0}), expand_dims(values.whole, {0})}, 0)};
}

Results projected_attention(Call& call) {
  const auto filled = call.flag("past_present_share_buffer") ? std::optional(call.size(call.input(6))) : std::nullopt;
  return attend_to_projection(call, plus_input(multiply_inputs(call), call, 2), call.optional_input(3),
                              call.optional_input(4), call.optional_input(5), filled);
}

Results quantized_attention(Call& call) {
  const Value product = matmul(quantized_input(call, 0, 3, 6), quantized_input(call, 1, 4, 7, 1));
  return attend_to_projection(call, product + call.input(2), call.optional_input(5), call.optional_input(8), {}, {});
}

/// Queries, keys and values may be packed as [batch, token, head, which, feature], or keys and values have heads.
Heads heads_of_inputs(const Call& call) {
  const int64_t count = call.integer("num_heads");
  const auto unpacked = [&](size_t input, int which) {
    return merge_heads(swap_axes(take(call.input(input), size_value(which), 3), 1, 2));
  };
  std::array<Value, 3> parts;
  if (call.input(0).rank() == 5) {
    parts = {unpacked(0, 0), unpacked(0, 1), unpacked(0, 2)};
  } else if (call.input(1).rank() == 5) {
    parts = {call.input(0), unpacked(1, 0), unpacked(1, 1)};
  } else {
    parts = {call.input(0), call.input(1), call.input(2)};
  }
  Expr start = 0;
  for (Value& part : parts) {
    // Those that come with heads have been projected already.
    if (part.rank() == 4) continue;
    require_rank(part, 3, 3, "an input");
    const Expr width = part.shape()[2];
    if (call.has(3)) {
      require(hints().decide(start + width <= call.input(3).size()), "the bias, of shape {}, is too short",
              describe(call.input(3).shape()));
      part = part + slice(call.input(3), 0, start, width);
    }
    part = split_heads(part, count);
    start += width;
  }
  return {parts[0], parts[1], parts[2]};
}

Results multi_head_attention(Call& call) {
  require<Unsupported>(!call.has(9), "cache_indirection, which serves beam search, is not supported");
  Heads heads = heads_of_inputs(call);
  const auto filled = call.has(8) ? std::optional(call.size(call.input(8))) : std::nullopt;
  const Cache keys = extended_cache(call.optional_input(6), heads.keys, filled);
  const Cache values = extended_cache(call.optional_input(7), heads.values, filled);
  heads.keys = keys.seen;
  heads.values = values.seen;
  const Value bias = bias_with_mask(call, heads, call.optional_input(4), call.optional_input(5));
  Results results{attend(call, heads, bias), keys.whole, values.whole};
  if (call.wants(3)) {
    const Value scores = matmul(heads.queries, swap_axes(heads.keys, 2, 3)) * score_scale(call, heads.queries);
    results.emplace_back(bias ? scores + bias : scores);
  }
  return results;
}

Value rotate_by_position(Call& call) {
  const Value given = call.input(0);
  require_rank(given, 3, 4, "the input");
  require_rank(call.input(2), 2, 2, "cos_cache");
  const int64_t table_pairs = hints().fix(call.input(2).shape()[1]);
  const int64_t turned = call.integer("rotary_embedding_dim", 0);
  const int64_t pairs = turned > 0 ? turned / 2 : table_pairs;
  require(pairs > 0 && pairs <= table_pairs, "cos_cache of shape {} has too few angles",
          describe(call.input(2).shape()));
  const int64_t heads = call.integer("num_heads", 0);
  const Value x = given.rank() == 4
                      ? given
                      : split_heads(given, heads > 0 ? heads : hints().fix(given.shape()[2]) / (2 * table_pairs));
  Value positions = call.input(1);
  // A single number is the position of the first token.
  if (positions.rank() < 2) positions = as_scalar(positions) + iota(positions.dtype(), {x.shape()[2]}, 0);
  const Value sines = conform(call.input(3), call.input(2).shape(), "sin_cache");
  const Value y = rotate_features(x, slice(call.input(2), 1, 0, pairs), slice(sines, 1, 0, pairs), positions,
                                  call.flag("interleaved"));
  return given.rank() == 4 ? y : merge_heads(y);
}

}  // namespace

void add_fused_attention(Registry& registry) {
  registry.add("com.microsoft:Attention", projected_attention);
  registry.add("com.microsoft:MultiHeadAttention", multi_head_attention);
  registry.add("com.microsoft:QAttention", quantized_attention);
  registry.add("com.microsoft:RotaryEmbedding", rotate_by_position);
}

}  // namespace treadle::onnx
