#include "symbolic/hints.h"

#include "base/math.h"

namespace treadle::sym {

bool Hints::decide(const Condition& condition) {
  const bool holds = evaluate(condition, values_);
  add_guard(holds ? condition : !condition);
  return holds;
}

int64_t Hints::fix(const Expr& expr) {
  const int64_t value = evaluate(expr, values_);
  add_guard(equal(expr, value));
  return value;
}

int64_t Hints::bucket(const Expr& size) {
  constexpr int64_t smallest = 16;
  if (const auto known = size.constant()) return *known;
  const int64_t top = ceil_power_of_two(std::max(evaluate(size, values_), smallest));
  add_guard(size <= top);
  if (top > smallest) add_guard(size > top / 2);
  return top;
}

void Hints::add_guard(const Condition& guard) {
  if (!guard.always() && std::ranges::find(guards_, guard) == guards_.end()) guards_.push_back(guard);
}

}  // namespace treadle::sym
