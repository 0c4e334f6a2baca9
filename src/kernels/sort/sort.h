#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// The int32 positions that put each row of a matrix in order. Equal keys keep their order, and NaN is the greatest.
struct SortProblem {
  bool descending = false;
  Input keys;
  Output positions;
};

void sort(Recipe& recipe, const SortProblem& problem);

/// The first of `begin` to `end - 1` at which `is_before` fails, or `end`. They are int32, and below `size`.
Value partition_point(const Builder& k, const Value& begin, const Value& end, const Index& size,
                      FunctionRef<Value(const Index&)> is_before);

}  // namespace treadle::kernels
