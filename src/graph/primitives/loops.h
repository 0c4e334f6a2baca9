#pragma once

#include "graph/primitive.h"

// Elementwise functions of two inputs of one shape, which need a loop in the kernel.
namespace treadle::graph {

/// Exact, for operands that are not negative.
struct FloatRemainder final : Pointwise {
  std::string_view name() const override { return "fmod"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;
};

struct IntegerPower final : Pointwise {
  std::string_view name() const override { return "integer_pow"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;
};

}  // namespace treadle::graph
