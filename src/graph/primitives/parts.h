#pragma once

#include "graph/primitive.h"

// Between a tensor whose last axis holds the two parts of complex numbers, and a tensor for each part.
namespace treadle::graph {

struct Part final : View {
  explicit Part(int which) : which(which) {}
  std::string_view name() const override { return "part"; }
  Coordinates source(const Node& node, const Coordinates& at) const override;
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;

  int which;
};

struct Interleave final : Pointwise {
  std::string_view name() const override { return "interleave"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;
};

}  // namespace treadle::graph
