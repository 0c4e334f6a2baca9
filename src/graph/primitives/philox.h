#pragma once

#include "graph/primitive.h"

namespace treadle::graph {

/// Random uint32: one of the four words that Philox4x32-10 gives for the element's position as the counter. The
/// input is the key, uint32[2].
struct Philox final : Pointwise {
  explicit Philox(int word) : word(word) {}
  std::string_view name() const override { return "philox"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  int word;
};

}  // namespace treadle::graph
