#include "graph/primitives/attention.h"

namespace treadle::graph {

AxisOrder Attention::natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const {
  // Heads that were split off a token's features are usually joined again in the same way.
  const bool features_innermost = inputs[0].back() + 1 == std::ssize(inputs[0]);
  return features_innermost ? inputs[0] : sym::row_major_order(node.shape().size());
}

void Attention::schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                         std::span<const kernels::Output> outputs) const {
  kernels::AttentionProblem problem{
      .queries = inputs[0], .keys = inputs[1], .values = inputs[2], .result = outputs[0], .options = options};
  if (inputs.size() > (has_lengths ? 4 : 3)) problem.bias = inputs[3];
  if (has_lengths) problem.lengths = inputs.back();
  kernels::attention(recipe, problem);
}

}  // namespace treadle::graph
