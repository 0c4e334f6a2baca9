#include "graph/primitives/attention.h"

namespace treadle::graph {

AxisOrder Attention::natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const {
  // Heads that were split off a token's features are usually joined again in the same way.
  const bool features_innermost = inputs[0].back() + 1 == std::ssize(inputs[0]);
  return features_innermost ? inputs[0] : sym::row_major_order(node.shape().size());
}

void Attention::schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                         std::span<const kernels::Output> outputs) const {
  kernels::attention(recipe, {inputs[0], inputs[1], inputs[2],
                              inputs.size() > 3 ? std::optional(inputs[3]) : std::nullopt, outputs[0], options});
}

}  // namespace treadle::graph
