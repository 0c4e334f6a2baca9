#pragma once

#include "kernels/dense/reflections.h"

namespace treadle::kernels::dense {

/// A Hermitian matrix as Q T Q^H, with T real and tridiagonal.
struct TridiagonalForm {
  Stack bands;  ///< Two rows: T's diagonal, and the elements that join each row to the one before, starting with a 0.
  std::optional<Reflections> q;
};

/// `a` is whole and finite, and its largest element is near 1.
TridiagonalForm reduce_to_tridiagonal(Recipe& recipe, const NumberInput& a, bool wants_q);

}  // namespace treadle::kernels::dense
