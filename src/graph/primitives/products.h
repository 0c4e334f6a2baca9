#pragma once

#include "graph/primitive.h"
#include "kernels/conv/conv.h"

namespace treadle::graph {

/// [..., m, k] by [..., k, n], with the same leading axes.
struct Matmul final : Scheduled {
  std::string_view name() const override { return "matmul"; }
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override;
};

/// Of x and w, as in `kernels::ConvProblem`.
struct Conv final : Scheduled {
  Conv(std::vector<kernels::ConvAxis> axes, int64_t groups) : axes(std::move(axes)), groups(groups) {}
  std::string_view name() const override { return "conv"; }
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder> inputs, const ir::Capabilities&) const override;
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override;

  std::vector<kernels::ConvAxis> axes;
  int64_t groups;
};

/// Of x and the cotangent of a `Conv`.
struct ConvWeights final : Scheduled {
  explicit ConvWeights(Conv forward) : forward(std::move(forward)) {}
  std::string_view name() const override { return "conv_weights"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override;

  Conv forward;
};

}  // namespace treadle::graph
