#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// Where each of `values` would go in the ascending vector `sorted`: before the elements that equal it, or after them.
/// NaN is the greatest value.
struct SearchProblem {
  bool after_equals = false;
  Input sorted;
  Input values;
  Output places;
};

void search(Recipe& recipe, const SearchProblem& problem);

/// The first of `begin` to `end - 1` at which `is_before` fails, or `end`. They are below `size`, and have the type of
/// `begin`.
Value partition_point(const Builder& k, const Value& begin, const Value& end, const Index& size,
                      FunctionRef<Value(const Index&)> is_before);

}  // namespace treadle::kernels
