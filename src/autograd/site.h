#pragma once

#include "autograd/gradients.h"
#include "graph/primitives/marks.h"
#include "ops/marks.h"

namespace treadle::autograd {

/// A node that cotangents have reached. What a rule reads of the forward pass through it is kept, or computed again,
/// but nothing that follows from that is added to the forward kernels.
struct Site {
  Value value;
  Values cotangents;         ///< One for each result; empty where none came.
  std::vector<bool> wanted;  ///< For each input. The gradients of the others are dropped.
  const ir::Capabilities& capabilities;
  /// For a gradient that skips the views between an input and `x`.
  FunctionRef<void(const Value& x, const Value& gradient)> add_to_ancestor;

  const graph::Node& node() const { return value.node(); }
  template <class Kind>
  const Kind& primitive() const {
    return *node().as<Kind>();
  }
  /// What `ops::known_as` was given.
  template <class Details>
  const Details& details() const {
    return std::any_cast<const Details&>(primitive<graph::Composite>().details);
  }

  const ops::Shape& shape(size_t input) const { return node().inputs[input].shape(); }
  Value input(size_t position) const { return ops::apart(node().inputs[position]); }
  Values inputs() const;
  /// Of several, only those of a composite.
  Value result(size_t position = 0) const;
  Value cotangent(size_t position = 0) const;

  /// Whether the gradients will not be differentiated again, and so may come from kernels that have no rule.
  static bool is_final() { return graph::Differentiation::depth() == 1; }

  /// The gradients of `function`, which computes the same results from the same inputs again.
  Values through(GraphFunction function) const {
    return pull_back(function, inputs(), wanted, cotangents, capabilities);
  }
};

}  // namespace treadle::autograd
