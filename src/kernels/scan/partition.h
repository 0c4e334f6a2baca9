#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// Moves the elements of a vector where `mask` is true to the front, in their order.
struct PartitionProblem {
  Input mask;
  Input values;
  /// How many are true, with rank 0. If it is given, the others follow in their order; if not, they are dropped, and
  /// the output is exactly as long as the true ones are many.
  std::optional<Input> count;
  Output output;
};

void partition(Recipe& recipe, const PartitionProblem& problem);

}  // namespace treadle::kernels
