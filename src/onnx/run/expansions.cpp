#include <array>

#include "onnx/run/control_flow.h"

namespace treadle::onnx {
namespace {

Slots add_flex_attention(ProgramBuilder& builder, const Node& node, Slots inputs, const Scope& scope) {
  inputs.resize(3, no_slot);
  const auto modified = [&](Slot slot, std::string_view name) {
    if (!Call(node, 0, {}).has_attribute(name)) return slot;
    require_arity(subgraph(node, name), 1, 1);
    return builder.add_subgraph(subgraph(node, name), {slot}, scope)[0];
  };
  const Slot scores =
      modified(builder.apply("treadle:ScoreKeys", {inputs[0], inputs[1]}, node.attributes), "score_mod");
  return {builder.apply("treadle:WeighValues", {modified(builder.apply("Softmax", {scores}), "prob_mod"), inputs[2]})};
}

Slots add_linear_attention(ProgramBuilder& builder, const Node& node, Slots inputs) {
  constexpr size_t state_input = 3;
  static const std::array<ValueInfo, 1> row{{{.type = {.shape = std::vector<Dimension>(2)}}}};
  inputs.resize(6, no_slot);
  const Slot first = builder.apply("treadle:FirstAttentionState", inputs, node.attributes);
  const Slot tokens = builder.apply("Gather", {builder.apply("Shape", {inputs[0]}), add_integer(builder, 1)});
  const Slots results = add_iteration(builder, {tokens, false, {first}, row}, [&](Slot token, const Slots& state) {
    Slots operands = inputs;
    operands.push_back(token);
    operands[state_input] = state[0];
    operands[state_input] = builder.apply("treadle:NextAttentionState", operands, node.attributes);
    return Slots{operands[state_input], builder.apply("treadle:ReadAttentionState", operands, node.attributes)};
  });
  const Slot like = inputs[state_input] != no_slot ? inputs[state_input] : inputs[0];
  return {builder.apply("treadle:MoveFirstAxis", {results[1]}, {{"to", int64_t{1}}}),
          builder.apply("CastLike", {results[0], like})};
}

}  // namespace

std::optional<Slots> add_expansion(ProgramBuilder& builder, const Node& node, const Slots& inputs, const Scope& scope) {
  const std::string name = qualified_name(node.domain, node.type);
  if (name == "ai.onnx.preview:FlexAttention") return add_flex_attention(builder, node, inputs, scope);
  if (name == "LinearAttention") return add_linear_attention(builder, node, inputs);
  return std::nullopt;
}

}  // namespace treadle::onnx
