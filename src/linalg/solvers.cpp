#include <cmath>

#include "array/operands.h"
#include "base/error.h"
#include "blas/operands.h"
#include "linalg/arguments.h"
#include "ops/factorizations.h"

namespace treadle::linalg {
namespace {

System square_system(std::string_view name, const Tensor& a, const Tensor& b) {
  System system(name, a, b);
  square_matrices(name, system.a);
  return system;
}

void require_regular(std::string_view name, const Tensor& triangle) {
  require<LinAlgError>(!is_seen(equal(diagonal(triangle, 0, -2, -1), 0)), "{}: the matrix is singular", name);
}

Tensor solve_by_triangle(const Tensor& a, Triangle triangle, Op op, Diagonal diagonal, const Tensor& b) {
  return blas::solve_triangular(blas::apply(op, a), blas::apply(op, triangle), diagonal, b);
}

Tensor rows_in_order(const Tensor& x, const Tensor& order) {
  const std::vector<Tensor> both = broadcast_arrays({x, as_column(order)});
  return take_along_axis(both[0], both[1], -2);
}

Tensor solve_by_lu(std::string_view name, const System& system) {
  const Lu lu = lu_factor(system.a);
  eval({lu.factors, lu.pivots});
  require_regular(name, lu.factors);
  return system.shaped_like_b(lu_solve(lu, system.b));
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b) { return solve_by_lu("solve", square_system("solve", a, b)); }

Tensor inv(const Tensor& given) {
  const Tensor a = square_matrices("inv", given);
  return solve_by_lu("inv", {"inv", a, eye(row_count(a), row_count(a), 0, options_of(a))});
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, Triangle triangle, Op op, Diagonal diagonal) {
  const System system = square_system("solve_triangular", a, b);
  if (diagonal == Diagonal::stored) require_regular("solve_triangular", system.a);
  return system.shaped_like_b(solve_by_triangle(system.a, triangle, op, diagonal, system.b));
}

Tensor solve_tridiagonal(const Tensor& below, const Tensor& diagonal, const Tensor& above, const Tensor& b) {
  const auto length = [](const Tensor& band) { return band.shape().empty() ? -1 : band.shape().back(); };
  const int64_t size = length(diagonal);
  const int64_t beside = std::max<int64_t>(size - 1, 0);
  require(size >= 0 && length(below) == beside && length(above) == beside,
          "solve_tridiagonal: the outer diagonals must be one shorter than the main one, got the shapes {}, {} and {}",
          below.shape(), diagonal.shape(), above.shape());
  const auto by_row = [&](const Tensor& band, int64_t before) {
    std::vector<std::pair<int64_t, int64_t>> widths(band.shape().size());
    if (size > 0) widths.back() = {before, 1 - before};
    return pad(band, widths);
  };
  const std::vector<Tensor> near = array::together({below, diagonal, above, b});
  const System system("solve_tridiagonal",
                      stack(broadcast_arrays({by_row(near[0], 1), near[1], by_row(near[2], 0)}), -1), b);
  const Shape batch = broadcast_shapes(batch_of(system.a), batch_of(system.b));
  const Tensor sides = array::stacked(system.b, batch);
  if (sides.size() == 0) return system.shaped_like_b(array::unstacked(sides, batch));

  const std::vector<Tensor> bands = unstack(array::stacked(system.a, batch), -1);
  const std::vector<Tensor> results =
      lazy::defer("solve_tridiagonal", ops::solve_tridiagonal, bands[0], bands[1], bands[2], sides);
  require<LinAlgError>(!is_seen(results[1]), "solve_tridiagonal: the matrix is singular");
  return system.shaped_like_b(array::unstacked(results[0], batch));
}

Tensor lu_solve(const Lu& lu, const Tensor& b, Op op) {
  const System system = square_system("lu_solve", array::together({lu.factors, lu.pivots, b})[0], b);
  const Tensor order = row_order({system.a, lu.pivots});
  const auto by_lower = [&](const Tensor& x) {
    return solve_by_triangle(system.a, Triangle::lower, op, Diagonal::unit, x);
  };
  const auto by_upper = [&](const Tensor& x) {
    return solve_by_triangle(system.a, Triangle::upper, op, Diagonal::stored, x);
  };
  return system.shaped_like_b(op == Op::none ? by_upper(by_lower(rows_in_order(system.b, order)))
                                             : rows_in_order(by_lower(by_upper(system.b)), argsort(order)));
}

Tensor cho_solve(const Tensor& factor, const Tensor& b, Triangle triangle) {
  const System system = square_system("cho_solve", factor, b);
  Tensor x = system.b;
  for (const bool is_first : {true, false}) {
    const Op op = is_first == (triangle == Triangle::lower) ? Op::none : Op::adjoint;
    x = solve_by_triangle(system.a, triangle, op, Diagonal::stored, x);
  }
  return system.shaped_like_b(x);
}

Refined solve_refined(const Tensor& a, const Tensor& b, FactorPrecision precision) {
  constexpr int most_steps = 30;
  const System system = square_system("solve_refined", a, b);
  const DType dtype = system.a.dtype();
  require(dtype == DType::f64 || dtype == DType::c128, "solve_refined: expected float64 or complex128, got {}", dtype);
  require<Unsupported>(!is_tracing(), "solve_refined waits for the device, so it cannot be compiled");
  const DType narrow = is_complex(dtype) ? DType::c64 : DType::f32;
  const Tensor scale = scale_of(system.a, {-2, -1});
  const Lu lu = factor_lu(astype(system.a / scale, narrow), precision);
  const auto correction = [&](const Tensor& residual) {
    const Tensor size = scale_of(residual, -2);
    return lu_solve(lu, astype(residual / size, narrow)) * (size / scale);
  };

  // LAPACK's test: the residual that a backward stable solver would leave.
  const auto largest = [](const Tensor& columns) { return vector_norm(columns, HUGE_VAL, -2); };
  const Tensor allowed = as_column(matrix_norm(system.a, Norm::infinity)) *
                         (epsilon_of(system.a) * std::sqrt(static_cast<double>(row_count(system.a))));
  Tensor x = correction(system.b);
  std::optional<Tensor> before;
  for (int step = 0; step <= most_steps; ++step) {
    const Tensor residual = system.b - matmul(system.a, x);
    const Tensor size = largest(residual);
    const Tensor is_open = ~((size <= allowed * largest(x)) & isfinite(size));
    eval({x, residual, size, is_open});
    if (!is_seen(is_open)) return {system.shaped_like_b(x), step};
    if (before && is_seen(is_open & ~(size < *before))) break;
    before = size;
    x = x + correction(residual);
  }
  return {solve_by_lu("solve_refined", system), std::nullopt};
}

}  // namespace treadle::linalg
