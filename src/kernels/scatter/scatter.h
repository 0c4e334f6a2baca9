#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

enum class Combine : uint8_t { replace, add, multiply, max, min };

/// Combines row `i` of the matrix `updates` into row `targets[i]` of `base`. Updates to one row apply in order, so the
/// result is the same in every run.
struct ScatterProblem {
  Combine combine = Combine::replace;
  Input base;
  Input targets;  ///< Integers that are in range, in ascending order.
  Input updates;
  Output output;
};

void scatter(Recipe& recipe, const ScatterProblem& problem);

}  // namespace treadle::kernels
