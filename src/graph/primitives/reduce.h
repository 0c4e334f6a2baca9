#pragma once

#include "graph/primitive.h"
#include "kernels/reduce/reduce.h"

namespace treadle::graph {

/// The reduced axes, which are sorted, stay with size 1. Narrow types accumulate in their compute type.
struct Reduce final : Primitive {
  Reduce(kernels::Reducer reducer, std::vector<int> axes) : reducer(reducer), axes(std::move(axes)) {}
  std::string_view name() const override;
  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override;

  kernels::Reducer reducer;
  std::vector<int> axes;
};

}  // namespace treadle::graph
