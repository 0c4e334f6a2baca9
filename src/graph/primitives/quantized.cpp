#include "graph/primitives/quantized.h"

#include "graph/known.h"
#include "kernels/quantized/quantized.h"

namespace treadle::graph {

std::optional<Expr> Unpack::known_element(const Node& node, const Coordinates& at) const {
  const int64_t first_bit = sym::constant_of(sym::flatten(at, node.shape())) * bits;
  const auto byte = graph::known_element(node.input(0), {first_bit / 8});
  return byte ? std::optional(*byte / (1 << first_bit % 8) % (1 << bits)) : std::nullopt;
}

kernel::Value Unpack::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                              const Condition& guard) const {
  const Expr position = sym::flatten(at, node.shape());
  const kernel::Value byte = evaluator.element(node.input(0), {position / (8 / bits)}, guard);
  return byte >> (position % (8 / bits) * bits) & ((1 << bits) - 1);
}

AxisOrder QuantizedMatmul::natural_order(const Node&, std::span<const AxisOrder>, const ir::Capabilities&) const {
  return sym::row_major_order(3);
}

void QuantizedMatmul::schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                               std::span<const kernels::Output> outputs) const {
  kernels::QuantizedProblem problem{
      inputs[0], inputs[1], inputs[2], {}, {}, bits, block, outputs[0], recipe.options().tf32};
  if (has_picks) problem.picks = inputs.back();
  if (inputs.size() > (has_picks ? 4U : 3U)) (inputs[3].shape.size() == 1 ? problem.table : problem.zeros) = inputs[3];
  kernels::quantized_matmul(recipe, problem);
}

}  // namespace treadle::graph
