#pragma once

#include "ops/parts.h"

// The problems of kernels/dense/dense.h, with their results in the order given there. Matrices are stacks of rank 3,
// of one float type, and not empty.
namespace treadle::ops {

Parts solve_lower(const Parts& a, const Parts& b, bool has_unit_diagonal);
std::vector<Parts> solve_tridiagonal(const Parts& below, const Parts& diagonal, const Parts& above, const Parts& b);

std::vector<Parts> lu(const Parts& a, bool tf32);
Value row_order(const Value& pivots, const Expr& rows);
Parts cholesky(const Parts& a);
std::vector<Parts> qr(const Parts& a, bool is_complete);

std::vector<Parts> eigh(const Parts& a, bool is_small);
std::vector<Parts> small_svd(const Parts& a, bool is_complete);
/// A run is four columns.
Parts jacobi_sweep(const Parts& a, const Expr& judged_runs, double tolerance);

}  // namespace treadle::ops
