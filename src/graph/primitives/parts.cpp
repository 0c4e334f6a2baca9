#include "graph/primitives/parts.h"

namespace treadle::graph {

Coordinates Part::source(const Node&, const Coordinates& at) const {
  Coordinates from = at;
  from.emplace_back(which);
  return from;
}

AxisOrder Part::natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const {
  AxisOrder order = inputs[0];
  std::erase(order, std::ssize(node.shape()));
  return order;
}

kernel::Value Interleave::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                                  const Condition& guard) const {
  const auto part = [&](size_t which) {
    return evaluator.element(node.input(which), {at.begin(), at.end() - 1}, guard);
  };
  if (const auto which = at.back().constant()) return part(*which == 0 ? 0 : 1);
  const kernel::Value real = part(0);
  return select(equal(at.back(), 0), real, part(1));
}

AxisOrder Interleave::natural_order(const Node&, std::span<const AxisOrder> inputs, const ir::Capabilities&) const {
  AxisOrder order = inputs[0];
  order.push_back(static_cast<int>(order.size()));
  return order;
}

}  // namespace treadle::graph
