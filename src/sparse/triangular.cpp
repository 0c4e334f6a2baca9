// Triangular systems, and the preconditioners that are made of them.
#include "ops/sparse.h"
#include "sparse/conversions.h"
#include "sparse/operand.h"
#include "treadle/primitives.h"
#include "treadle/sparse/iterative.h"

namespace treadle::sparse {
namespace {

void require_square(std::string_view name, const Matrix& a) {
  require<LinAlgError>(a.shape()[0] == a.shape()[1], "{}: expected a square matrix, got the shape {}", name, a.shape());
}

Tensor regular_diagonal(std::string_view name, const Matrix& a) {
  Tensor diagonal = a.diagonal();
  eval(diagonal);
  require<LinAlgError>(!linalg::is_seen(equal(diagonal, 0)), "{}: there is a zero on the diagonal", name);
  return diagonal;
}

Tensor substituted(const Matrix& a, const Tensor& b, Triangle triangle, Diagonal diagonal) {
  const DenseOperand operand("solve_triangular", a, b);
  if (b.size() == 0 || a.pattern().by_rows().longest_row == 0) return operand.shaped_alike(copy(operand.columns));
  const Levels& levels = a.pattern().levels(triangle);
  return operand.shaped_alike(lazy::defer(
      "solve_triangular", ops::sparse_substitution, compressed(a, operand.columns.dtype()), levels.order, levels.starts,
      levels.widest, triangle == Triangle::lower, diagonal == Diagonal::unit, operand.columns));
}

struct IncompleteFactors {
  Matrix both;
  Tensor pivots;

  Tensor operator()(const Tensor& x) const {
    return substituted(both, substituted(both, x, Triangle::lower, Diagonal::unit), Triangle::upper, Diagonal::stored);
  }
};

IncompleteFactors factor_without_fill(std::string_view name, const Matrix& given) {
  const Matrix a = canonical(given);
  const auto [rows, columns] = a.pattern().places();
  const Tensor diagonals = astype(nonzero(equal(rows, columns))[0], DType::i32);
  require<LinAlgError>(diagonals.size() == a.shape()[0], "{}: there is a zero on the diagonal", name);
  if (diagonals.size() == 0) return {a, a.values()};
  const Levels& levels = a.pattern().levels(Triangle::lower);
  const Tensor values = lazy::defer(name, ops::incomplete_lu, compressed(a, a.dtype()), levels.order, levels.starts,
                                    levels.widest, diagonals);
  eval(values);
  const Tensor pivots = take(values, diagonals);
  require<LinAlgError>(!linalg::is_seen(any(equal(pivots, 0)) | any(~isfinite(values))),
                       "{}: a pivot is zero, or an entry is not finite", name);
  return {a.with_values(values), pivots};
}

/// The Hermitian matrix that the lower triangle stands for.
Matrix mirrored_lower(const Matrix& given) {
  const Matrix a = canonical(given);
  const Places places = a.pattern().places();
  const auto both_halves = [&](const Tensor& lower, const Tensor& upper) {
    return concat({primitives::select(lower, places.rows >= places.columns),
                   primitives::select(upper, places.rows > places.columns)});
  };
  return assembled(a.shape(),
                   merged({both_halves(keys_of(places, a.shape()), keys_of({places.columns, places.rows}, a.shape())),
                           both_halves(a.values(), array::conjugated(a.values()))}));
}

}  // namespace

Tensor solve_triangular(const Matrix& a, const Tensor& b, Triangle triangle, Diagonal diagonal) {
  require_square("solve_triangular", a);
  if (diagonal == Diagonal::stored) regular_diagonal("solve_triangular", a);
  return substituted(a, b, triangle, diagonal);
}

Operator jacobi(const Matrix& a) {
  require_square("jacobi", a);
  const Tensor reciprocals = 1 / regular_diagonal("jacobi", a);
  eval(reciprocals);
  return [reciprocals](const Tensor& x) {
    return x * (x.shape().size() == 2 ? array::as_column(reciprocals) : reciprocals);
  };
}

Operator ilu0(const Matrix& a) {
  require_square("ilu0", a);
  return factor_without_fill("ilu0", a);
}

/// For a Hermitian matrix, U is the pivots times the adjoint of L, so L U is the product of the Cholesky factors.
Operator ic0(const Matrix& a) {
  require_square("ic0", a);
  IncompleteFactors factors = factor_without_fill("ic0", mirrored_lower(a));
  require<LinAlgError>(!linalg::is_seen(real(factors.pivots) < 0),
                       "ic0: a pivot is negative; the matrix is not positive definite, or needs a larger diagonal");
  return factors;
}

}  // namespace treadle::sparse
