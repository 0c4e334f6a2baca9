#pragma once

#include <optional>

#include "graph/node.h"
#include "kernels/operand.h"

namespace treadle::kernels {
class Recipe;
}
namespace treadle::ir {
struct Capabilities;
}

namespace treadle::graph {

/// What a node does. Most are `Pointwise`, and fuse into whatever reads them; the rest are `Scheduled`, or `Reduce`.
class Primitive {
 public:
  virtual ~Primitive() = default;

  virtual std::string_view name() const = 0;

  /// The element at a constant position, if the host can tell it cheaply. See graph/known.h.
  virtual std::optional<Expr> known_element(const Node& /*node*/, const Coordinates& /*at*/) const {
    return std::nullopt;
  }

  /// The layout that the result has when nothing else decides it, given those of the inputs. By default that of the
  /// first input of the same rank that is not row-major.
  virtual AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs,
                                  const ir::Capabilities& capabilities) const;
};

/// Computes elements of nodes inside a kernel.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  virtual const kernel::Builder& builder() const = 0;
  /// In the node's compute type. Where `guard` fails, `at` may be out of range, and the value is of no use.
  virtual kernel::Value element(const Node& node, const Coordinates& at, const Condition& guard) = 0;
  /// Where `happened`, makes the next read from the device throw `message`.
  virtual void report(const kernel::Value& happened, const std::string& message) = 0;
};

/// Each element can be computed on its own, from a few elements of the inputs.
class Pointwise : public Primitive {
 public:
  virtual kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                                const Condition& guard) const = 0;
};

/// Each element is one of the input's, or zero.
class View : public Pointwise {
 public:
  virtual Coordinates source(const Node& node, const Coordinates& at) const = 0;
  /// Where the element is the input's.
  virtual Condition has_source(const Coordinates& /*at*/) const { return true; }
  /// The inverse of `source`, if each of the input's elements appears exactly once.
  virtual std::optional<Coordinates> destination(const Node& /*node*/, const Coordinates& /*from*/) const {
    return std::nullopt;
  }

  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;
  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override;
};

/// Has a kernel family of its own. Pointwise work fuses into its inputs, and into its output if it has only one.
class Scheduled : public Primitive {
 public:
  virtual void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                        std::span<const kernels::Output> outputs) const = 0;
};

}  // namespace treadle::graph
