#pragma once

#include "graph/primitive.h"
#include "kernels/triangular/triangular.h"

namespace treadle::graph {

/// The inputs are the parts of `a` and then of `b`, and the results those of `x`, in a `kernels::SubstitutionProblem`.
struct Substitute final : Scheduled {
  explicit Substitute(bool has_unit_diagonal) : has_unit_diagonal(has_unit_diagonal) {}
  std::string_view name() const override { return "substitute"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::substitute_forwards(
        recipe, {has_unit_diagonal, inputs.first(outputs.size()), inputs.last(outputs.size()), outputs});
  }

  bool has_unit_diagonal;
};

}  // namespace treadle::graph
