#pragma once

#include "graph/node_map.h"
#include "graph/step_memory.h"

namespace treadle::graph {

/// Lives for one element of a step's work, so everything that it remembers is in scope.
class ElementEvaluator final : public Evaluator {
 public:
  ElementEvaluator(const kernel::Builder& k, StepMemory& memory) : k_(k), memory_(memory) {}

  /// Gives the value of an anchor. Fusion has made sure that only this element of it is asked for.
  void define(const Node& node, const kernel::Value& value) {
    defined_[&node] = k_.value(compute_type(node.type.dtype), value);
  }
  /// The same for both parts of a complex number, as a vector.
  void define_pair(const Node& node, const kernel::Value& pair) { defined_[&node] = pair; }

  const kernel::Builder& builder() const override { return k_; }
  kernel::Value element(const Node& node, const Coordinates& at, const Condition& guard) override;
  void report(const kernel::Value& happened, const std::string& message) override;

  void store(const Node& node, const Coordinates& at, const Condition& guard);

 private:
  const kernel::Builder& k_;
  StepMemory& memory_;
  NodeMap<kernel::Value> defined_;
  std::unordered_map<Digest, kernel::Value> computed_;
};

}  // namespace treadle::graph
