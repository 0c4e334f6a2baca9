#pragma once

#include "base/file.h"
#include "graph/primitive.h"

namespace treadle::graph {

/// One of a function's arguments.
struct Argument final : Primitive {
  explicit Argument(size_t position) : position(position) {}
  std::string_view name() const override { return "argument"; }

  size_t position;
};

/// Row-major elements on the host. A single one becomes part of the kernels that read it.
struct Constant final : Pointwise {
  explicit Constant(SharedBytes bytes) : bytes(std::move(bytes)) {}
  std::string_view name() const override { return "constant"; }
  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override;
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  /// Whether kernels need it in memory.
  static bool is_loaded(const Node& node);

  SharedBytes bytes;
};

/// A few integers that are expressions in the sizes, such as a shape.
struct Table final : Pointwise {
  explicit Table(std::vector<Expr> elements) : elements(std::move(elements)) {}
  std::string_view name() const override { return "table"; }
  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override;
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  std::vector<Expr> elements;
};

/// Integers or booleans given by a formula in the `position_symbols`.
struct Formula final : Pointwise {
  explicit Formula(Expr formula) : formula(std::move(formula)) {}
  std::string_view name() const override { return "formula"; }
  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override;
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  Expr formula;
};

/// One of the results of its input.
struct Result final : Primitive {
  explicit Result(size_t position) : position(position) {}
  std::string_view name() const override { return "result"; }

  size_t position;
};

}  // namespace treadle::graph
