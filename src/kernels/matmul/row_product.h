#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// One row times weights, with what a transformer does around that. A decoding step is a chain of these, and each
/// launch that it saves is time in which memory would stand idle.
struct RowProductProblem {
  Input row;  ///< [1, depth]
  /// [depth, n] each. Two are a gated pair, whose result is silu(first product) * second product. They are read while
  /// the launch before may still run, so they must have been made at load.
  std::vector<Input> matrices;
  /// [depth], and made at load too. With them, the row is divided by its root mean square and multiplied by them.
  std::optional<Input> gains;
  double epsilon = 0;
  Output result;  ///< [1, n]
};

bool has_row_product(DType dtype, int64_t depth, int64_t n, const Capabilities& capabilities);
void row_product(Recipe& recipe, const RowProductProblem& problem);

}  // namespace treadle::kernels
