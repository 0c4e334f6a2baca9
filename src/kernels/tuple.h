#pragma once

#include "kernels/operand.h"

namespace treadle::kernels {

using Tuple = std::vector<Value>;

inline Tuple choose(const Value& condition, const Tuple& if_true, const Tuple& if_false) {
  Tuple chosen;
  for (size_t i = 0; i < if_true.size(); ++i) chosen.push_back(select(condition, if_true[i], if_false[i]));
  return chosen;
}

/// A tuple that a loop carries.
class TupleVariable {
 public:
  TupleVariable(const Builder& k, const Tuple& initial) {
    for (const Value& part : initial) parts_.push_back(k.variable(part));
  }

  Tuple get() const {
    Tuple tuple;
    for (const Variable& part : parts_) tuple.push_back(part.get());
    return tuple;
  }
  void set(const Tuple& tuple) const {
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i].set(tuple[i]);
  }

 private:
  std::vector<Variable> parts_;
};

}  // namespace treadle::kernels
