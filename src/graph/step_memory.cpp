#include "graph/step_memory.h"

#include <algorithm>

#include "graph/primitives/leaves.h"

namespace treadle::graph {

using kernels::Strided;

StepMemory::StepMemory(const Fusion& fusion, int step, LoweredStep& result, const Predecessors& predecessors)
    : fusion_(fusion), step_(step), result_(result) {
  for (const auto* nodes : {&fusion.steps[step].loaded, &fusion.steps[step].stored}) {
    for (const Node* node : *nodes) {
      if (predecessors.contains(node) && !is_loaded(*node)) {
        layouts_[node] = {layout(*predecessors.at(node)).memory, 0,
                          sym::dense_strides(node->shape(), fusion[*node].order)};
        overwrites_ = true;
        continue;
      }
      const Strided& layout = layouts_[node] =
          result.recipe.scratch(node->type.dtype, node->shape(), fusion[*node].order);
      result.nodes[layout.memory.slot] = node;
    }
  }
  for (const Node* node : fusion.steps[step].computed) result.recipe.cover(sym::product(node->shape()));
}

kernels::Memory StepMemory::status_word(const std::string& fault) {
  if (result_.status_slot < 0) result_.status_slot = result_.recipe.scratch(DType::u32, Expr(1)).slot;
  if (std::ranges::count(result_.faults, fault) == 0) result_.faults.push_back(fault);
  return result_.recipe.memories()[result_.status_slot];
}

std::optional<Strided> StepMemory::strided_view(const Node& node) const {
  const Coordinates symbols = position_symbols(node.shape());
  Coordinates at = symbols;
  const Node* base = &node;
  for (; !is_loaded(*base); base = &base->input(0)) {
    const auto* view = base->as<View>();
    if (view == nullptr || !view->has_source(at).always()) return std::nullopt;
    at = view->source(*base, at);
  }
  return Strided::from_index(layout(*base).memory, layout(*base).index(at), symbols);
}

}  // namespace treadle::graph
