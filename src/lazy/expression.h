#pragma once

#include "lazy/node.h"
#include "treadle/function_ref.h"

namespace treadle::lazy {

/// The nodes that some roots need, down to those that are stored. It is valid until another is made of the same nodes.
class Expression {
 public:
  struct Entry {
    NodePointer node;
    int64_t readers = 0;  ///< Within the expression.
    bool is_root = false;

    /// Whether a tensor, or a node outside the expression, refers to it.
    bool is_held() const { return node.use_count() > readers + 1; }
  };

  /// The other results of an operation that it needs become roots too, if anything still refers to them.
  explicit Expression(std::span<const NodePointer> roots);

  /// Each after its inputs.
  const std::vector<Entry>& entries() const { return entries_; }

  /// The graph for the nodes at `outputs`, as they are to be stored. `leaf` gives the nodes that have no operation.
  std::vector<graph::Value> trace(std::span<const size_t> outputs, FunctionRef<ops::Parts(const Node&)> leaf,
                                  FunctionRef<sym::Expr(Extent)> extent) const;

 private:
  void add_root(const NodePointer& root);

  uint64_t serial_;
  std::vector<Entry> entries_;
};

}  // namespace treadle::lazy
