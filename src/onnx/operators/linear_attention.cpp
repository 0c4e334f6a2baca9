// The parts of LinearAttention, which run/expansions.cpp puts in a loop over the tokens.

#include <cmath>

#include "onnx/operators/common.h"

namespace treadle::onnx {
namespace {

/// The inputs are LinearAttention's. The state is [batch, head, key feature, value feature].
Value first_state(Call& call) {
  for (size_t input = 0; input < 3; ++input) require_rank(call.input(input), 3, 3, "an input");
  const int64_t heads = call.integer("kv_num_heads");
  require(heads > 0, "kv_num_heads must be positive, got {}", heads);
  const Shape shape{call.input(0).shape()[0], heads, call.input(1).shape()[2] / heads,
                    call.input(2).shape()[2] / heads};
  return call.has(3) ? widen(conform(call.input(3), shape, "past_state"))
                     : widen(broadcast_to(scalar(call.input(0).dtype(), 0), shape));
}

/// The inputs are LinearAttention's, with the present state, and then the token.
Value token_of(const Call& call, size_t input, const Shape& shape) {
  return widen(reshape(take(call.input(input), call.input(6), 1), shape));
}

Value next_state(Call& call) {
  enum : uint8_t { gated_delta, gated, delta, linear };
  const size_t rule = call.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  Value state = call.input(3);
  const Shape s = state.shape();
  const Value key = token_of(call, 1, {s[0], s[1], s[2], 1});
  Value value = token_of(call, 2, {s[0], s[1], 1, s[3]});
  if (rule == gated_delta || rule == gated) state = state * exp(token_of(call, 4, {s[0], s[1], -1, 1}));
  if (rule == gated_delta || rule == delta)
    value = (value - sum(state * key, {2})) * token_of(call, 5, {s[0], -1, 1, 1});
  return state + key * value;
}

Value read_out(Call& call) {
  const Value state = call.input(3);
  const Shape& s = state.shape();
  const Value query = token_of(call, 0, {s[0], s[1], call.integer("q_num_heads") / s[1], s[2], 1});
  const double scale =
      call.real("scale", 0) != 0 ? call.real("scale") : 1 / std::sqrt(static_cast<double>(hints().fix(s[2])));
  return cast(reshape(sum(expand_dims(state, {2}) * query, {3}) * scale, {s[0], -1}), call.input(0).dtype());
}

}  // namespace

void add_linear_attention(Registry& registry) {
  registry.add("treadle:FirstAttentionState", first_state);
  registry.add("treadle:NextAttentionState", next_state);
  registry.add("treadle:ReadAttentionState", read_out);
}

}  // namespace treadle::onnx
