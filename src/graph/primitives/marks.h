#pragma once

#include <any>

#include "graph/primitive.h"

// What tells differentiation to go another way than the computation does.
namespace treadle::graph {

/// Its input, whose gradient goes to `origin` instead, or nowhere if that is empty. It is never folded.
struct Alias final : View {
  explicit Alias(Value origin) : origin(std::move(origin)) {}
  std::string_view name() const override { return "alias"; }
  Coordinates source(const Node& /*node*/, const Coordinates& at) const override { return at; }
  std::optional<Coordinates> destination(const Node& /*node*/, const Coordinates& from) const override { return from; }
  std::optional<Expr> known_element(const Node& /*node*/, const Coordinates& /*at*/) const override {
    return std::nullopt;
  }

  Value origin;
};

/// Stands for a composition of its inputs. Only an `Alias` leads to it, so it is never computed.
struct Composite final : Primitive {
  Composite(std::string_view label, std::vector<Value> values, std::any details)
      : label(label), values(std::move(values)), details(std::move(details)) {}
  std::string_view name() const override { return label; }

  std::string_view label;
  std::vector<Value> values;  ///< What the composition gave.
  std::any details;           ///< For its gradient rule.
};

}  // namespace treadle::graph
