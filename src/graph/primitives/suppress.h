#pragma once

#include "graph/primitive.h"
#include "kernels/suppress/suppress.h"

namespace treadle::graph {

/// Its inputs are those of `kernels::SuppressProblem`, in order.
struct Suppress final : Scheduled {
  std::string_view name() const override { return "suppress"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::suppress(recipe, {inputs[0], inputs[1], inputs[2], outputs[0]});
  }
};

}  // namespace treadle::graph
