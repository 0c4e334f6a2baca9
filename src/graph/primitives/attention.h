#pragma once

#include "graph/primitive.h"
#include "kernels/attention/attention.h"

namespace treadle::graph {

/// Of queries, keys, values and perhaps a bias, as in `kernels::AttentionProblem`. Only `fuse_attention` makes one.
struct Attention final : Scheduled {
  explicit Attention(kernels::AttentionOptions options) : options(options) {}
  std::string_view name() const override { return "attention"; }
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override;

  kernels::AttentionOptions options;
};

}  // namespace treadle::graph
