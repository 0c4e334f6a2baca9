#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// Moves the elements of a vector where `mask` is true to the front, in their order.
struct PartitionProblem {
  Input mask;
  Input values;
  /// How many are true, with rank 0. If it is given, the others follow in their order; if not, they are dropped.
  std::optional<Input> count;
  Output output;
  /// Takes how many are true, with rank 0. Without it, the output must be exactly as long as the elements that move are
  /// many; with it, what lies past them is left alone. The vector must then not be empty.
  std::optional<Output> found;
};

void partition(Recipe& recipe, const PartitionProblem& problem);

/// The same where the others are dropped, for devices with forward progress and subgroups. `counter` holds the length.
void compact_in_one_pass(Recipe& recipe, const PartitionProblem& problem, DType counter);

}  // namespace treadle::kernels
