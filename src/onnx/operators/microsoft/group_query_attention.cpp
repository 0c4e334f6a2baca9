// Attention for language models: heads of queries share their keys, and each sequence has its own length in the cache.
#include <cmath>

#include "onnx/operators/common.h"
#include "onnx/operators/microsoft/groups.h"
#include "onnx/operators/microsoft/heads.h"
#include "ops/attention.h"
#include "ops/matmul.h"
#include "ops/nn.h"

namespace treadle::onnx {
namespace {

class GroupQuery {
 public:
  explicit GroupQuery(Call& call)
      : call_(call), heads_(call.integer("num_heads")), key_heads_(call.integer("kv_num_heads")) {
    require(key_heads_ > 0 && heads_ > 0 && heads_ % key_heads_ == 0,
            "num_heads must be a multiple of kv_num_heads, got {} and {}", heads_, key_heads_);
    require<Unsupported>(!call.flag("sliding_window_cache") && !call.has(key_scale) && !call.has(value_scale),
                         "windowed and quantised caches are not supported");
    read_heads();
    total_ = call.size(call.input(total_length));
    const Expr past = call.has(past_keys) ? sizes_of(call.input(past_keys), 2, 3)[0] : 0;
    room_ = hints().decide(total_ >= past) ? total_ : past;
    ends_ = reshape(call.input(last_positions), {batch(), 1}) + 1;
    // In a first prompt, the tokens past a sequence's end are padding.
    const Value new_tokens = call.has(query_lengths) ? reshape(call.input(query_lengths), {batch(), 1})
                                                     : minimum(ends_, size_value(tokens(), ends_.dtype()));
    starts_ = ends_ - new_tokens;
    positions_ = starts_ + iota(starts_.dtype(), {tokens()}, 0);
  }

  Results run() const {
    const Value keys = cached(past_keys, positioned(keys_, key_norm, "k_norm_epsilon"));
    const Value values = cached(past_values, values_);
    const Value queries = positioned(queries_, query_norm, "q_norm_epsilon");
    const auto seen = [&](const Value& cache) { return slice(cache, 2, 0, total_); };
    const double scale = score_scale(call_, queries);
    const double cap = call_.real("softcap", 0);
    const bool has_sink = call_.has(head_sinks) || call_.integer("smooth_softmax", 0) == 1;
    if (!has_sink && !call_.wants(3))
      return {merge_heads(attention(queries, seen(keys), seen(values), fused_options(scale, cap))), keys, values};
    const Value raw = ungrouped(widen(matmul(grouped(queries), swap_axes(seen(keys), 2, 3))) * scale);
    const Value scores = (cap > 0 ? tanh(raw / cap) * cap : raw) + widen(bias());
    const Value weights = cast(has_sink ? softmax_with_sink(scores) : softmax(scores, {-1}), values.dtype());
    const Value y = matmul(grouped(weights), seen(values));
    return {merge_heads(ungrouped(y)), keys, values,
            call_.integer("qk_output", 0) == 2 ? weights : cast(scores, y.dtype())};
  }

 private:
  enum Input : uint8_t {
    past_keys = 3,
    past_values,
    last_positions,
    total_length,
    cosines,
    sines,
    position_ids,
    score_bias,
    head_sinks,
    key_scale,
    value_scale,
    query_norm,
    key_norm,
    query_lengths,
  };

  const Expr& batch() const { return queries_.shape()[0]; }
  const Expr& tokens() const { return queries_.shape()[2]; }

  void read_heads() {
    if (call_.has(1)) {
      queries_ = split_heads(call_.input(0), heads_);
      keys_ = split_heads(call_.input(1), key_heads_);
      values_ = split_heads(call_.input(2), key_heads_);
      return;
    }
    const std::vector<Value> parts =
        split(split_heads(call_.input(0), heads_ + 2 * key_heads_), {heads_, key_heads_, key_heads_}, 1);
    std::tie(queries_, keys_, values_) = std::tie(parts[0], parts[1], parts[2]);
  }

  Value positioned(Value x, Input norm, std::string_view epsilon) const {
    if (call_.has(norm)) {
      const Value standard = rms_standardize(x, {-1}, call_.real(epsilon, call_.real("qk_norm_epsilon", 1e-6))).value;
      x = cast(scale_and_shift(standard, call_.input(norm), {}), x.dtype());
    }
    if (!call_.flag("do_rotary")) return x;
    return rotate_features(x, call_.input(cosines), call_.input(sines),
                           call_.has(position_ids) ? call_.input(position_ids) : positions_,
                           call_.flag("rotary_interleaved"));
  }

  /// Each sequence's past, then its `latest` tokens, then zeros.
  Value cached(Input past, const Value& latest) const {
    const Shape shape{batch(), key_heads_, room_, latest.shape()[3]};
    const Value offset = iota(starts_.dtype(), {room_, 1}, 0) - expand_dims(starts_, {2, 3});
    const Value is_latest = (offset >= 0) & (offset < size_value(latest.shape()[2], offset.dtype()));
    const Value taken = take_along_axis(latest, broadcast_to(where(is_latest, offset, 0), shape), 2);
    if (!call_.has(past)) return where(is_latest, taken, 0);
    const Value before = call_.input(past);
    conform(before, {shape[0], shape[1], sizes_of(before, 2, 3)[0], shape[3]}, "a past state");
    const Value kept = reindex(before, shape, [](const Coordinates& at) { return at; });
    return where(is_latest, taken, where(offset < 0, kept, 0));
  }

  AttentionOptions fused_options(double scale, double cap) const {
    AttentionOptions options{.scale = scale, .softcap = std::max(cap, 0.0)};
    // Kernels line the last token up with the end of its sequence's keys, which a padded token may lie beyond.
    options.causal = call_.flag("causal", true) && !call_.has(query_lengths) && hints().decide(tokens() <= total_);
    options.bias = options.causal ? given_bias() : bias();
    if (!options.causal) return options;
    options.window = std::max<int64_t>(call_.integer("local_window_size", -1), 0);
    options.lengths = starts_ + size_value(tokens(), starts_.dtype());
    return options;
  }

  Value given_bias() const {
    if (!call_.has(score_bias)) return {};
    require_rank(call_.input(score_bias), 4, 4, "attention_bias");
    return reindex(call_.input(score_bias), joined(sizes_of(call_.input(score_bias), 0, 3), {total_}),
                   [](const Coordinates& at) { return at; });
  }

  /// [batch, head, token, key]
  Value bias() const {
    const Value key = iota(positions_.dtype(), {total_}, 0);
    const Value own = expand_dims(positions_, {1, 3});
    Value visible = call_.flag("causal", true) ? key <= own : key < expand_dims(ends_, {2, 3});
    if (const int64_t window = call_.integer("local_window_size", -1); window > 0)
      visible = visible & (key > own - window);
    const Value given = call_.has(score_bias) ? given_bias() : scalar(queries_.dtype(), 0);
    return broadcast_to(where(visible, given, -HUGE_VAL), {batch(), heads_, tokens(), total_});
  }

  /// The heads that share keys become further rows of one head, so that the keys are read once.
  Value grouped(const Value& x) const {
    return reshape(x, {batch(), key_heads_, heads_ / key_heads_ * tokens(), x.shape()[3]});
  }
  Value ungrouped(const Value& x) const { return reshape(x, {batch(), heads_, tokens(), x.shape()[3]}); }

  /// Each head has one more score, which takes its share and has no value.
  Value softmax_with_sink(const Value& scores) const {
    const Value sink =
        call_.has(head_sinks) ? along_axis(widen(call_.input(head_sinks)), 1, 4) : scalar(scores.dtype(), 0);
    const Value greatest = maximum(max(scores, {-1}), sink);
    const Value powers = exp(scores - greatest);
    return powers / (sum(powers, {-1}) + exp(sink - greatest));
  }

  const Call& call_;
  int64_t heads_;
  int64_t key_heads_;
  Value queries_;
  Value keys_;
  Value values_;
  Expr total_;       ///< The tokens of the longest sequence, the new ones included.
  Expr room_;        ///< The tokens that the cache has room for.
  Value starts_;     ///< [batch, 1]: where the new tokens go.
  Value ends_;       ///< Likewise.
  Value positions_;  ///< [batch, token]
};

}  // namespace

void add_group_query_attention(Registry& registry) {
  registry.add("com.microsoft:GroupQueryAttention", [](Call& call) { return GroupQuery(call).run(); });
}

}  // namespace treadle::onnx
