#include "graph/primitives/views.h"

namespace treadle::graph {
namespace {

/// The same element in another shape. Axes are matched in groups of equal size, so that only those that really merge
/// or split take part in any arithmetic.
Coordinates reshape_position(const Coordinates& at, const Shape& from, const Shape& to) {
  Coordinates result;
  size_t from_done = 0;
  const auto convert_up_to = [&](size_t from_end, size_t to_end) {
    const size_t count = from_end - from_done;
    const Expr position =
        sym::flatten(std::span(at).subspan(from_done, count), std::span(from).subspan(from_done, count));
    for (Expr& coordinate : sym::unflatten(position, std::span(to).subspan(result.size(), to_end - result.size()))) {
      result.push_back(std::move(coordinate));
    }
    from_done = from_end;
  };
  for (size_t from_end = 1; from_end < from.size(); ++from_end) {
    const Expr group = sym::product(std::span(from).subspan(from_done, from_end - from_done));
    Expr other = 1;
    for (size_t to_end = result.size() + 1; to_end <= to.size(); ++to_end) {
      other *= to[to_end - 1];
      if (other != group) continue;
      convert_up_to(from_end, to_end);
      break;
    }
  }
  convert_up_to(from.size(), to.size());
  return result;
}

}  // namespace

Coordinates Reshape::source(const Node& node, const Coordinates& at) const {
  return reshape_position(at, node.shape(), node.input(0).shape());
}

std::optional<Coordinates> Reshape::destination(const Node& node, const Coordinates& from) const {
  return reshape_position(from, node.input(0).shape(), node.shape());
}

AxisOrder Reshape::natural_order(const Node& node, std::span<const AxisOrder>, const ir::Capabilities&) const {
  return sym::row_major_order(node.shape().size());
}

Coordinates Transpose::source(const Node&, const Coordinates& at) const {
  return sym::permuted(at, sym::inverse_permutation(axes));
}

std::optional<Coordinates> Transpose::destination(const Node&, const Coordinates& from) const {
  return sym::permuted(from, axes);
}

AxisOrder Transpose::natural_order(const Node&, std::span<const AxisOrder> inputs, const ir::Capabilities&) const {
  const AxisOrder renamed = sym::inverse_permutation(axes);
  AxisOrder order;
  for (const int axis : inputs[0]) order.push_back(renamed[axis]);
  return order;
}

Coordinates Broadcast::source(const Node& node, const Coordinates& at) const {
  const Shape& original = node.input(0).shape();
  Coordinates from(at.end() - std::ssize(original), at.end());
  for (size_t axis = 0; axis < original.size(); ++axis) {
    if (original[axis] == 1) from[axis] = 0;
  }
  return from;
}

AxisOrder Broadcast::natural_order(const Node& node, std::span<const AxisOrder>, const ir::Capabilities&) const {
  return sym::row_major_order(node.shape().size());
}

Coordinates Reindex::source(const Node&, const Coordinates& at) const {
  const sym::Substitution position = at_position(at);
  Coordinates from;
  for (const Expr& coordinate : map) from.push_back(substitute(coordinate, position));
  return from;
}

Condition Reindex::has_source(const Coordinates& at) const {
  return inside.always() ? inside : substitute(inside, at_position(at));
}

}  // namespace treadle::graph
