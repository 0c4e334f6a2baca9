#pragma once

#include <vector>

#include "symbolic/analysis.h"

namespace treadle::sym {

/// Today's values of the symbols. Every question put to them records a guard, and whatever was built from the answers
/// stays right for all values that pass the guards.
class Hints {
 public:
  Hints() = default;
  explicit Hints(Bindings values) : values_(std::move(values)) {}

  bool decide(const Condition& condition);

  /// Pins `expr` to its present value. Each other value then needs its own plan, so prefer `decide` or `bucket`.
  int64_t fix(const Expr& expr);

  /// A size for heuristics to go by: a constant itself, or else the top of the range that today's value falls in.
  int64_t bucket(const Expr& size);

  /// For messages only: nothing is recorded.
  const Bindings& values() const { return values_; }
  void bind(const std::string& name, int64_t value) { values_[name] = value; }

  const std::vector<Condition>& guards() const { return guards_; }
  void add_guard(const Condition& guard);

 private:
  Bindings values_;
  std::vector<Condition> guards_;
};

}  // namespace treadle::sym
