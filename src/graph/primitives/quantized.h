#pragma once

#include "graph/primitive.h"

namespace treadle::graph {

/// The row-major codes that a vector of bytes holds, the first in a byte's lowest bits, as uint8. It is never stored,
/// so the codes stay packed in memory.
struct Unpack final : Pointwise {
  explicit Unpack(int bits) : bits(bits) {}
  std::string_view name() const override { return "unpack"; }
  std::optional<Expr> known_element(const Node& node, const Coordinates& at) const override;
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  int bits;
};

/// Its inputs are those of `kernels::QuantizedProblem`, in order. It has zero points or a table, or neither; any
/// picks come last.
struct QuantizedMatmul final : Scheduled {
  QuantizedMatmul(int bits, int block, bool has_picks) : bits(bits), block(block), has_picks(has_picks) {}
  std::string_view name() const override { return "quantized_matmul"; }
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override;

  int bits;
  int block;
  bool has_picks;
};

}  // namespace treadle::graph
