#pragma once

#include "base/scalar.h"
#include "graph/primitive.h"

namespace treadle::graph {

/// A number that is passed with each launch, so that one kernel serves all its values.
struct LaunchScalar final : Pointwise {
  explicit LaunchScalar(std::string symbol) : symbol(std::move(symbol)) {}
  std::string_view name() const override { return "scalar"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  std::string symbol;
};

/// A tensor of rank 0. A run takes its value from among the sizes, where `symbol` is bound to its `launch_bits`.
Value launch_scalar(std::string symbol, DType dtype);
int64_t launch_bits(const Scalar& value);

}  // namespace treadle::graph
