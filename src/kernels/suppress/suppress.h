#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// Goes through each group's candidates in order, and keeps those that conflict with none that it has kept.
struct SuppressProblem {
  Input eligible;   ///< Booleans, [group, candidate].
  Input conflicts;  ///< Booleans, [group, candidate, earlier candidate].
  Input limit;      ///< One int32: the most to keep in a group.
  Output kept;      ///< 1 or 0 as int32, [group, candidate].
};

void suppress(Recipe& recipe, const SuppressProblem& problem);

}  // namespace treadle::kernels
