#pragma once

#include "kernels/family.h"
#include "kernels/number.h"

// Factorisations and solvers of dense matrices. Every operand is a stack: its first axis counts the matrices. Small
// ones take one kernel. Large ones go a strip of columns at a time, which leaves most arithmetic to matrix products.
namespace treadle::kernels::dense {

/// Solves a x = b, for a lower triangular `a`. Its other elements are not read.
struct TriangularProblem {
  NumberInput a;
  NumberInput b;
  NumberOutput x;
  bool has_unit_diagonal = false;
};
void solve_triangular(Recipe& recipe, const TriangularProblem& problem);

/// As LAPACK's: row `i` was swapped with row `pivots[i]`, and the factors share a matrix. A zero pivot stays in U.
struct LuProblem {
  NumberInput a;
  NumberOutput factors;
  Output pivots;
  bool tf32 = false;
};
void factor_lu(Recipe& recipe, const LuProblem& problem);

/// For each row after the `given` swaps, where it was before them.
void find_row_order(Recipe& recipe, const Input& given, const Output& order);

/// Reads the lower triangle. If `a` is not positive definite, the factor has NaN on its diagonal.
struct CholeskyProblem {
  NumberInput a;
  NumberOutput lower;
};
void factor_cholesky(Recipe& recipe, const CholeskyProblem& problem);

/// `q` has a column for each row of `r`: as many as the shorter side of `a`, or as its rows.
struct QrProblem {
  NumberInput a;
  NumberOutput q;
  NumberOutput r;
};
void factor_qr(Recipe& recipe, const QrProblem& problem);

/// With pivoting. `bands` holds the diagonals below, on and above the main one, each by the row that it is in.
/// `is_singular` has a flag for each column of `b`.
struct TridiagonalProblem {
  std::array<NumberInput, 3> bands;
  NumberInput b;
  NumberOutput x;
  Output is_singular;
};
void solve_tridiagonal(Recipe& recipe, const TridiagonalProblem& problem);

/// The longest side of a matrix for `decompose_small_hermitian` and `decompose_small`.
int largest_small_spectrum(const Capabilities& capabilities, const NumberType& type);

/// Of a whole Hermitian matrix, in ascending order. The values are NaN if an element is not finite.
struct EigenProblem {
  NumberInput a;
  Output values;
  NumberOutput vectors;
};
void decompose_small_hermitian(Recipe& recipe, const EigenProblem& problem);
/// For a finite matrix of at least two rows, whose largest element is near 1 unless all are zero.
void decompose_hermitian(Recipe& recipe, const EigenProblem& problem);

/// a = u diag(values) v^H, in descending order, for `a` that is not wide. `u` has as many columns as `a` or is square.
struct SvdProblem {
  NumberInput a;
  NumberOutput u;
  Output values;
  NumberOutput v;
};
void decompose_small(Recipe& recipe, const SvdProblem& problem);

constexpr int swept_rows = 32;

/// One sweep of Jacobi's method, which turns every pair of rows once, and brings their first `judged` columns closer to
/// orthogonal. The largest element there must be near 1. The rows number a multiple of `swept_rows`.
struct SweepProblem {
  NumberInput a;
  NumberOutput turned;
  Index judged;          ///< A multiple of 4.
  double tolerance = 0;  ///< See `Coupling`.
};
void sweep_blocks(Recipe& recipe, const SweepProblem& problem);

}  // namespace treadle::kernels::dense
