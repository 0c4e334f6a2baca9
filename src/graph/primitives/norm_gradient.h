#pragma once

#include "graph/primitives/leaves.h"
#include "kernels/norm/gradient.h"

namespace treadle::graph {

/// Its inputs and its three results are those of `kernels::NormGradientProblem`, in their order.
struct NormGradient final : Scheduled {
  std::string_view name() const override { return "norm_gradient"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> in,
                std::span<const kernels::Output> out) const override {
    const auto mean = in.size() > 4 ? std::optional(in[4]) : std::nullopt;
    kernels::norm_gradient(recipe, {in[0], in[1], in[2], in[3], mean, out[0], out[1], out[2]});
  }
};

/// Whether `node` is one of several results, and yet pointwise work can fuse into it.
inline bool is_leading_result(const Node& node) {
  const auto* result = node.as<Result>();
  return result != nullptr && result->position == 0 && node.input(0).as<NormGradient>() != nullptr;
}

}  // namespace treadle::graph
