#include "blas/operands.h"
#include "ops/factorizations.h"

namespace treadle::blas {

Tensor solve_triangular(const Tensor& a, Triangle triangle, Diagonal diagonal, const Tensor& b) {
  // Backwards, an upper triangle is a lower one.
  if (triangle == Triangle::upper)
    return treadle::copy(flip(solve_triangular(flip(a, {-2, -1}), Triangle::lower, diagonal, flip(b, -2)), -2));
  const Shape batch = broadcast_shapes(array::batch_of(a), array::batch_of(b));
  const Tensor sides = array::stacked(b, batch);
  if (sides.size() == 0) return array::unstacked(sides, batch);
  return array::unstacked(
      lazy::defer("trsm", ops::solve_lower, array::stacked(a, batch), sides, diagonal == Diagonal::unit), batch);
}

}  // namespace treadle::blas
