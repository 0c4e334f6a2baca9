#include "graph/primitives/indexing.h"

#include "base/format.h"
#include "graph/known.h"

namespace treadle::graph {
namespace {

Coordinates mapped(const Coordinates& map, const Coordinates& at) {
  const sym::Substitution position = at_position(at);
  Coordinates from;
  for (const Expr& coordinate : map) from.push_back(substitute(coordinate, position));
  return from;
}

}  // namespace

std::optional<Expr> Concat::known_element(const Node& node, const Coordinates& at) const {
  Coordinates from = at;
  for (const Value& input : node.inputs) {
    const Condition inside = from[axis] < input.shape()[axis];
    if (!inside.never()) return inside.always() ? graph::known_element(input.node(), from) : std::nullopt;
    from[axis] = from[axis] - input.shape()[axis];
  }
  return std::nullopt;
}

kernel::Value Concat::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                              const Condition& guard) const {
  Coordinates from = at;
  kernel::Value chosen = evaluator.builder().value(compute_type(node.type.dtype), 0);
  for (const Value& input : node.inputs) {
    const Condition inside = within(from[axis], input.shape()[axis]);
    if (!inside.never()) chosen = select(inside, evaluator.element(input.node(), from, guard && inside), chosen);
    from[axis] = from[axis] - input.shape()[axis];
  }
  return chosen;
}

std::optional<Expr> Gather::known_element(const Node& node, const Coordinates& at) const {
  Coordinates from = mapped(map, at);
  for (size_t i = 0; i < indexed_axes.size(); ++i) {
    const Expr& size = node.input(0).shape()[indexed_axes[i]];
    const auto index = graph::known_element(node.input(i + 1), at);
    if (!index || !(*index >= -size && *index < size).always()) return std::nullopt;
    from[indexed_axes[i]] = select(*index < 0, *index + size, *index);
  }
  return graph::known_element(node.input(0), from);
}

kernel::Value Gather::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                              const Condition& guard) const {
  const kernel::Builder& k = evaluator.builder();
  Coordinates from = mapped(map, at);
  Condition readable = guard;
  for (size_t i = 0; i < indexed_axes.size(); ++i) {
    const int axis = indexed_axes[i];
    const Expr& size = node.input(0).shape()[axis];
    const kernel::Value given = evaluator.element(node.input(i + 1), at, guard);
    const kernel::Value index = select(given < 0, given + size, given);
    const std::string where = node.origin ? *node.origin + ": " : "";
    // One kernel serves every value of a symbolic size.
    const std::string extent = size.constant() ? formatted(", which has size {}", size) : "";
    evaluator.report(((index < 0) | (index >= size)) & guard,
                     formatted("{}an index is out of range for axis {}{}", where, axis, extent));
    from[axis] = k.index(max(min(index, kernel::Value(size - 1)), 0), size);
    readable = readable && size > 0;
  }
  return evaluator.element(node.input(0), from, readable);
}

AxisOrder Gather::natural_order(const Node& node, std::span<const AxisOrder> inputs,
                                const ir::Capabilities& capabilities) const {
  return Primitive::natural_order(node, inputs.first(1), capabilities);
}

}  // namespace treadle::graph
