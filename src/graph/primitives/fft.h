#pragma once

#include "graph/primitive.h"
#include "kernels/fft/fft.h"

namespace treadle::graph {

/// As in `kernels::FftProblem`, of the input and any gain. Its kernels have both parts of a result at hand, so work
/// that mixes them, between a `Part` and an `Interleave`, fuses into its output too.
struct Fft final : Scheduled {
  Fft(kernels::FftKind kind, int axis, int64_t length) : kind(kind), axis(axis), length(length) {}
  std::string_view name() const override { return "fft"; }
  AxisOrder natural_order(const Node& node, std::span<const AxisOrder>, const ir::Capabilities&) const override {
    return sym::row_major_order(node.shape().size());
  }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::fft(recipe, {kind, axis, length, inputs[0], outputs[0], {inputs.begin() + 1, inputs.end()}});
  }

  kernels::FftKind kind;
  int axis;
  int64_t length;
};

/// Part `which` of the root at `numerator / denominator` of a circle, clockwise. The numerator is a formula in the
/// `position_symbols`.
struct RootOfUnity final : Pointwise {
  RootOfUnity(Expr numerator, int64_t denominator, int which)
      : numerator(std::move(numerator)), denominator(denominator), which(which) {}
  std::string_view name() const override { return "root_of_unity"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  Expr numerator;
  int64_t denominator;
  int which;
};

/// Whether `node` is computed a complex number at a time.
inline bool yields_pairs(const Node& node) {
  return node.as<Fft>() != nullptr && node.as<Fft>()->kind != kernels::FftKind::half_to_real;
}

}  // namespace treadle::graph
