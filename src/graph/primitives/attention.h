#pragma once

#include "graph/primitive.h"
#include "kernels/attention/attention.h"

namespace treadle::graph {

/// Of queries, keys, values, perhaps a bias, and perhaps lengths, as in `kernels::AttentionProblem`.
struct Attention final : Scheduled {
  explicit Attention(kernels::AttentionOptions options, bool has_lengths = false)
      : options(options), has_lengths(has_lengths) {}
  std::string_view name() const override { return "attention"; }
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override;

  kernels::AttentionOptions options;
  bool has_lengths;
};

}  // namespace treadle::graph
