#pragma once

#include "graph/primitive.h"
#include "kernels/pool/pool.h"

namespace treadle::graph {

struct Pool final : Scheduled {
  Pool(kernels::PoolStatistic statistic, std::vector<kernels::PoolAxis> axes)
      : statistic(statistic), axes(std::move(axes)) {}

  std::string_view name() const override { return "pool"; }

  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::pool(recipe, {statistic, axes, inputs[0], outputs[0]});
  }

  kernels::PoolStatistic statistic;
  std::vector<kernels::PoolAxis> axes;
};

/// Of the windows' values, and perhaps the positions of their maxima.
struct Unpool final : Scheduled {
  explicit Unpool(std::vector<kernels::PoolAxis> axes) : axes(std::move(axes)) {}

  std::string_view name() const override { return "unpool"; }

  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::unpool(recipe, axes, inputs[0], inputs.size() > 1 ? std::optional(inputs[1]) : std::nullopt, outputs[0]);
  }

  std::vector<kernels::PoolAxis> axes;
};

}  // namespace treadle::graph
