#include "graph/primitives/philox.h"

#include "kernels/random/philox.h"

namespace treadle::graph {

kernel::Value Philox::element(Evaluator& evaluator, const Node& node, const Coordinates& at, const Condition&) const {
  const kernel::Builder& k = evaluator.builder();
  const auto [low, high] = kernels::halves(k.value(DType::i64, sym::flatten(at, node.shape())));
  const auto key = [&](int half) { return evaluator.element(node.input(0), {half}, true); };
  return kernels::philox(k, {low, high, 0, 0}, {key(0), key(1)})[word];
}

}  // namespace treadle::graph
