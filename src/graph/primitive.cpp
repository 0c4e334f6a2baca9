#include "graph/primitive.h"

#include <algorithm>

#include "graph/known.h"

namespace treadle::graph {

AxisOrder Primitive::natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const {
  for (const AxisOrder& order : inputs) {
    if (order.size() == node.shape().size() && !std::ranges::is_sorted(order)) return order;
  }
  return sym::row_major_order(node.shape().size());
}

kernel::Value View::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                            const Condition& guard) const {
  const Condition inside = has_source(at);
  return select(inside, evaluator.element(node.input(0), source(node, at), guard && inside), 0);
}

std::optional<Expr> View::known_element(const Node& node, const Coordinates& at) const {
  const Condition inside = has_source(at);
  if (inside.never()) return 0;
  return inside.always() ? graph::known_element(node.input(0), source(node, at)) : std::nullopt;
}

}  // namespace treadle::graph
