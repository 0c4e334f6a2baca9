#include "graph/element_evaluator.h"

#include <algorithm>

#include "runtime/context.h"

namespace treadle::graph {

using kernels::Strided;

kernel::Value ElementEvaluator::element(const Node& node, const Coordinates& at, const Condition& guard) {
  if (const kernel::Value* value = defined_.find(&node))
    return value->lanes() == 1 ? *value : select(equal(at.back(), 0), (*value)[0], (*value)[1]);
  if (std::ranges::count(node.shape(), Expr(0)) != 0) return k_.value(compute_type(node.type.dtype), 0);
  Digest key = Digest().add(reinterpret_cast<uintptr_t>(&node)).add(hash_of(guard.indicator()));
  for (const Expr& coordinate : at) key.add(hash_of(coordinate));
  if (const auto found = computed_.find(key); found != computed_.end()) return found->second;
  if (!memory_.is_loaded(node)) return computed_[key] = node.as<Pointwise>()->element(*this, node, at, guard);
  const Strided& layout = memory_.layout(node);
  return computed_[key] = widen(layout.memory.in(k_).load(layout.index(at), guard));
}

void ElementEvaluator::report(const kernel::Value& happened, const std::string& message) {
  k_.when(happened, [&] {
    memory_.status_word(message).in(k_).atomic(kernel::Atomic::max, 0, runtime::Context::fault_code(message));
  });
}

void ElementEvaluator::store(const Node& node, const Coordinates& at, const Condition& guard) {
  const Strided& layout = memory_.layout(node);
  layout.memory.in(k_).store(layout.index(at), element(node, at, guard), guard);
}

}  // namespace treadle::graph
