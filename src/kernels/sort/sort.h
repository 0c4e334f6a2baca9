#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// Puts the lines of `keys` along `axis` in order, and moves `values`, of the same shape, with them. Equal keys keep
/// their order, the two zeros are equal, and NaN is the greatest. The outputs may be shorter along the axis, and then
/// take the first few. Either may be unwanted.
struct SortProblem {
  bool descending = false;
  int axis = 0;
  Input keys;
  Input values;
  Output sorted_keys;
  Output sorted_values;
};

void sort(Recipe& recipe, const SortProblem& problem);

}  // namespace treadle::kernels
