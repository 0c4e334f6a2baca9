#include "graph/primitives/products.h"

#include "kernels/matmul/matmul.h"

namespace treadle::graph {

AxisOrder Matmul::natural_order(const Node& node, std::span<const AxisOrder>, const ir::Capabilities&) const {
  return sym::row_major_order(node.shape().size());
}

void Matmul::schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                      std::span<const kernels::Output> outputs) const {
  kernels::matmul(recipe, {inputs[0], inputs[1], outputs[0], recipe.options().tf32});
}

AxisOrder Conv::natural_order(const Node& node, std::span<const AxisOrder>, const ir::Capabilities&) const {
  return sym::channels_last_order(node.shape().size());
}

void Conv::schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                    std::span<const kernels::Output> outputs) const {
  kernels::conv(recipe, {inputs[0], inputs[1], outputs[0], axes, groups, recipe.options().tf32});
}

void ConvWeights::schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                           std::span<const kernels::Output> outputs) const {
  const kernels::Input w{outputs[0].dtype, outputs[0].shape, outputs[0].order};
  const kernels::Output y{inputs[1].dtype, inputs[1].shape, inputs[1].order};
  kernels::conv_weights(
      recipe, {{inputs[0], w, y, forward.axes, forward.groups, recipe.options().tf32}, inputs[1], outputs[0]});
}

}  // namespace treadle::graph
