#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// Running sums or products along the rows of a matrix. Each includes its own element.
struct ScanProblem {
  bool multiplies = false;
  Input input;
  Output output;
};

void scan(Recipe& recipe, const ScanProblem& problem);

}  // namespace treadle::kernels
