#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// Solves a x = b, for a small lower triangular `a` of shape [..., n, n] and `b` of shape [..., n, m]. Each has one
/// part, or a real and an imaginary one. Larger systems are cut into such blocks and matrix products.
struct SubstitutionProblem {
  static constexpr int most_rows = 32;

  bool has_unit_diagonal = false;
  std::span<const Input> a;
  std::span<const Input> b;
  std::span<const Output> x;
};

void substitute_forwards(Recipe& recipe, const SubstitutionProblem& problem);

}  // namespace treadle::kernels
