#pragma once

#include "graph/primitive.h"

namespace treadle::graph {

/// Its input: a few floats that follow from the sizes. Kernels compute them as usual, and the host has them too, as
/// graph/derived_sizes.h explains, in case they become sizes again.
struct Foreseen final : View {
  explicit Foreseen(std::vector<Expr> elements) : elements(std::move(elements)) {}
  std::string_view name() const override { return "foreseen"; }
  Coordinates source(const Node& /*node*/, const Coordinates& at) const override { return at; }
  std::optional<Coordinates> destination(const Node& /*node*/, const Coordinates& from) const override { return from; }

  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override {
    const auto position = sym::flatten(at, node.shape()).constant();
    if (!position || *position < 0 || *position >= std::ssize(elements)) return std::nullopt;
    return elements[*position];
  }

  std::vector<Expr> elements;
};

}  // namespace treadle::graph
