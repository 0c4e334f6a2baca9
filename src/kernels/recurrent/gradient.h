#pragma once

#include "kernels/recipe.h"

// The parts of a recurrent layer's gradient that must go step by step. Each direction's steps are in its own order.
namespace treadle::kernels {

/// `before[d, 0]` is `initial[d]`, and `before[d, t + 1]` is `kept[d, t] * before[d, t] + added[d, t]`.
void linear_recurrence(Recipe& recipe, const Input& kept, const Input& added, const Input& initial,
                       const Output& before);

/// A step's states, of which the hidden one is the first, follow from its gates' products and the states before it.
struct BackwardRecurrence {
  Input arriving;  ///< [direction, step, batch, state, unit]: the cotangents that do not come from later steps.
  /// [direction, step, batch, state, cause, unit]: how each state changes with each product, then with each old state.
  Input slopes;
  Input weights;  ///< [direction, gate * unit, unit]
  Output totals;  ///< As `arriving`, with those that do.
};

void backward_recurrence(Recipe& recipe, const BackwardRecurrence& problem);

}  // namespace treadle::kernels
