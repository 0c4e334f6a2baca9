#pragma once

#include "graph/primitive.h"

namespace treadle::graph {

/// Writes some elements of a vector that holds earlier values, and leaves the rest alone: see `ops::overwrite`. The
/// inputs have one shape. They are the parts of a value, then optionally those of a scale, which may be real, then
/// optionally a mask.
struct Overwrite final : Scheduled {
  std::string_view name() const override { return "overwrite"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override;

  Expr position;    ///< Of the number that an element goes to, in the inputs' `position_symbols`.
  AxisOrder order;  ///< In which the positions follow one another best.
  int parts = 1;    ///< Of each number: 2 if it is complex.
};

}  // namespace treadle::graph
