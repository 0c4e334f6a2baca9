#pragma once

#include "graph/primitive.h"

namespace treadle::graph {

/// Random uint32: one of the four words that Philox4x32-10 gives for the element's position as the counter.
struct Philox final : Pointwise {
  Philox(uint64_t key, int word) : key(key), word(word) {}
  std::string_view name() const override { return "philox"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  uint64_t key;
  int word;
};

}  // namespace treadle::graph
