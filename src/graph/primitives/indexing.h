#pragma once

#include "graph/primitive.h"

namespace treadle::graph {

struct Concat final : Pointwise {
  /// More are joined as a tree, so that a kernel can always bind the inputs of one node.
  static constexpr size_t most_inputs = 6;

  explicit Concat(int axis) : axis(axis) {}
  std::string_view name() const override { return "concat"; }
  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override;
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  int axis;
};

/// Inputs: the data, then integer tensors of the result's shape. Coordinate `i` in the data is `map[i]`, in the
/// `position_symbols`, except that the axes in `indexed_axes` take theirs from those tensors. A negative index counts
/// from the end; one that is out of range is clamped and reported.
struct Gather final : Pointwise {
  Gather(Coordinates map, std::vector<int> indexed_axes) : map(std::move(map)), indexed_axes(std::move(indexed_axes)) {}
  std::string_view name() const override { return "gather"; }
  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override;
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;

  Coordinates map;
  std::vector<int> indexed_axes;
};

}  // namespace treadle::graph
