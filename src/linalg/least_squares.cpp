// The right-hand sides are turned along with the matrix, so that no left singular vectors are ever stored.
#include <cmath>
#include <utility>

#include "linalg/arguments.h"
#include "linalg/jacobi.h"

namespace treadle::linalg {
namespace {

/// The reciprocals of the singular values that count, and zeros for the rest.
Tensor kept_reciprocals(const Tensor& a, const Tensor& values, const Cutoff& rtol) {
  const Tensor largest = vector_norm(values, HUGE_VAL, -1, true);
  const Tensor share = asarray(
      rtol.value_or(epsilon_of(a) * static_cast<double>(std::max(row_count(a), column_count(a)))), options_of(values));
  // As in LAPACK, a negative share stands for the precision.
  return where(values > as_column(where(share < 0, epsilon_of(a), share)) * largest, 1 / values, 0);
}

/// A stack of systems, as R and Q^H b.
struct ReducedSystem {
  Tensor r;
  Tensor sides;
};

ReducedSystem with_q(const Tensor& a, FunctionRef<Tensor(const Tensor& q_adjoint)> times_sides) {
  const Qr factors = qr(a);
  return {factors.r, times_sides(adjoint(factors.q))};
}

ReducedSystem reduced(const Tensor& a, const Tensor& b) {
  const int64_t columns = column_count(a);
  if (column_count(b) > columns) return with_q(a, [&](const Tensor& q_adjoint) { return matmul(q_adjoint, b); });
  const Tensor r = qr(concat({a, b}, -1)).r;
  eval(r);
  const Slice rows{0, std::min(row_count(a), columns)};
  return {index(r, {Slice(), rows, Slice{0, columns}}), index(r, {Slice(), rows, Slice{columns}})};
}

OrthogonalRows orthogonalized(std::string_view name, ReducedSystem system) {
  if (system.r.size() > 0 && !fits_one_kernel(system.r, row_count(system.r)))
    return orthogonalize_rows(name, std::move(system.r), std::move(system.sides));
  const auto [u, s, vh] = svd(system.r, Factors::reduced);
  return {vh, s, matmul(adjoint(u), system.sides)};
}

Tensor shortest_solution(const OrthogonalRows& system, const Shape& batch, const Tensor& reciprocals) {
  return matmul(adjoint(array::unstacked(system.directions, batch)),
                as_column(reciprocals) * array::unstacked(system.carried, batch));
}

}  // namespace

LeastSquares lstsq(const Tensor& a, const Tensor& b, const Cutoff& rtol) {
  const System system("lstsq", a, b);
  const Shape batch = broadcast_shapes(batch_of(system.a), batch_of(system.b));
  const OrthogonalRows rows =
      orthogonalized("lstsq", reduced(array::stacked(system.a, batch), array::stacked(system.b, batch)));
  const Tensor values = array::unstacked(rows.lengths, batch);
  const Tensor reciprocals = kept_reciprocals(system.a, values, rtol);
  const Tensor x = shortest_solution(rows, batch, reciprocals);
  return {system.shaped_like_b(x), square(vector_norm(system.b - matmul(system.a, x), 2, -2)),
          count_nonzero(reciprocals, -1), sort(values, -1, true)};
}

Tensor pinv(const Tensor& given, const Cutoff& rtol) {
  const Tensor a = matrices("pinv", given);
  if (row_count(a) < column_count(a)) return copy(adjoint(pinv(adjoint(a), rtol)));
  const Shape batch = batch_of(a);
  const OrthogonalRows rows =
      orthogonalized("pinv", with_q(array::stacked(a, batch), [](const Tensor& q_adjoint) { return q_adjoint; }));
  return shortest_solution(rows, batch, kept_reciprocals(a, array::unstacked(rows.lengths, batch), rtol));
}

Tensor matrix_rank(const Tensor& given, const Cutoff& rtol) {
  const Tensor a = matrices("matrix_rank", given);
  return count_nonzero(kept_reciprocals(a, svdvals(a), rtol), -1);
}

}  // namespace treadle::linalg
