#include <cmath>
#include <utility>

#include "base/error.h"
#include "blas/operands.h"
#include "lazy/defer.h"
#include "linalg/arguments.h"
#include "linalg/jacobi.h"
#include "ops/complex_arithmetic.h"
#include "ops/factorizations.h"
#include "treadle/random.h"

namespace treadle::linalg {
namespace {

enum class Vectors : uint8_t { none, reduced, complete };

Tensor real_diagonal(const Tensor& stack) { return real(diagonal(stack, 0, 1, 2)); }

Tensor rows_by_order(const Tensor& stack, const Tensor& order) {
  return take_along_axis(stack, broadcast_to(as_column(order), stack.shape()), -2);
}

/// The vectors are of no use unless they are wanted.
Eigen eigen_of_stack(const Tensor& a, Vectors wanted) {
  if (a.size() == 0) return {real_diagonal(a), a};
  std::vector<Tensor> results;
  if (fits_one_kernel(a, row_count(a))) {
    results = lazy::defer("eigh", ops::eigh, a, true);
  } else {
    const Tensor scale = scale_of(a, {1, 2});
    const Tensor is_finite = all(isfinite(a), {1, 2}, true);
    results = lazy::defer("eigh", ops::eigh, where(is_finite, a / scale, 0), false);
    results[0] = results[0] * squeeze(where(is_finite, scale, NAN), -1);
  }
  if (wanted == Vectors::none) results[1] = as_row(results[0]);
  require_converged("eigh", !is_seen(isnan(results[0])));
  return {results[0], results[1]};
}

Eigen eigen_of(std::string_view name, const Tensor& given, Triangle triangle, Vectors wanted) {
  const Tensor a = square_matrices(name, given);
  const Shape batch = batch_of(a);
  const Eigen stack = eigen_of_stack(blas::mirrored(array::stacked(a, batch), triangle, Op::adjoint), wanted);
  return {array::unstacked(stack.values, batch), array::unstacked(stack.vectors, batch)};
}

Svd svd_in_one_kernel(const Tensor& a, Vectors wanted) {
  std::vector<Tensor> results = lazy::defer("svd", ops::small_svd, a, wanted == Vectors::complete);
  if (wanted == Vectors::none) results[0] = results[2] = a;
  require_converged("svd", !is_seen(isnan(results[1])));
  return {results[0], results[1], adjoint(results[2])};
}

/// The Gram matrix's eigenvectors do most of the turning, though they miss what its rounding hides.
OrthogonalRows with_left_vectors(Tensor r) {
  Tensor turns = [&] {
    const Tensor scaled = r / scale_of(r, {1, 2});
    const Tensor gram = matmul(scaled, adjoint(scaled));
    eval(gram);
    return adjoint(with_context("svd", [&] { return eigh(gram).vectors; }));
  }();
  r = matmul(turns, r);
  eval({r, turns});
  return orthogonalize_rows("svd", std::move(r), std::move(turns));
}

/// The rows of a triangular factor are nearer to orthogonal than its columns, so those are turned.
Svd svd_of_triangle(Tensor r, Vectors wanted) {
  if (wanted == Vectors::none) {
    const Tensor nothing = identities(batch_of(r), row_count(r), 0, options_of(r));
    return {nothing, sort(orthogonalize_rows("svd", std::move(r), nothing).lengths, -1, true), nothing};
  }
  const OrthogonalRows rows = with_left_vectors(std::move(r));
  const Tensor order = argsort(rows.lengths, -1, true);
  // A QR factorisation replaces the directions that are noise.
  const Qr directions = qr(adjoint(rows_by_order(rows.directions, order)));
  const Tensor v = where(as_row(real_diagonal(directions.r)) < 0, -directions.q, directions.q);
  return {adjoint(rows_by_order(rows.carried, order)), take_along_axis(rows.lengths, order), adjoint(v)};
}

/// The vectors are of no use unless they are wanted.
Svd svd_of_stack(const Tensor& a, Vectors wanted) {
  const int64_t rows = row_count(a);
  const int64_t columns = column_count(a);
  if (rows < columns) {
    const Svd other = svd_of_stack(adjoint(a), wanted);
    return {adjoint(other.vh), other.s, adjoint(other.u)};
  }
  if (a.size() == 0) {
    return {identities(batch_of(a), rows, wanted == Vectors::complete ? rows : columns, options_of(a)),
            zeros({a.shape()[0], columns}, real_options_of(a)),
            identities(batch_of(a), columns, columns, options_of(a))};
  }
  if (fits_one_kernel(a, row_count(a))) return svd_in_one_kernel(a, wanted);

  Qr factors = qr(a, wanted == Vectors::complete ? Factors::complete : Factors::reduced);
  if (wanted == Vectors::none) factors.q = a;
  eval(factors.r);
  Tensor r = index(std::exchange(factors.r, a), {Slice(), Slice{0, columns}});
  Svd result = fits_one_kernel(r, columns) ? svd_in_one_kernel(r, wanted) : svd_of_triangle(std::move(r), wanted);
  if (wanted == Vectors::none) return result;
  const std::vector<Tensor> q = split(factors.q, {columns}, -1);
  result.u = concat({matmul(q[0], result.u), q[1]}, -1);
  return result;
}

Svd svd_of(std::string_view name, const Tensor& given, Vectors wanted) {
  const Tensor a = matrices(name, given);
  const Shape batch = batch_of(a);
  const Svd stack = svd_of_stack(array::stacked(a, batch), wanted);
  return {array::unstacked(stack.u, batch), array::unstacked(stack.s, batch), array::unstacked(stack.vh, batch)};
}

}  // namespace

Eigen eigh(const Tensor& a, Triangle triangle) { return eigen_of("eigh", a, triangle, Vectors::complete); }

Tensor eigvalsh(const Tensor& a, Triangle triangle) { return eigen_of("eigvalsh", a, triangle, Vectors::none).values; }

Svd svd(const Tensor& a, Factors factors) {
  return svd_of("svd", a, factors == Factors::complete ? Vectors::complete : Vectors::reduced);
}

Tensor svdvals(const Tensor& a) { return svd_of("svdvals", a, Vectors::none).s; }

Svd randomized_svd(const Tensor& given, int64_t rank, const RandomizedOptions& options) {
  const Tensor a = matrices("randomized_svd", given);
  const int64_t shorter = std::min(row_count(a), column_count(a));
  require(rank >= 0 && rank <= shorter, "randomized_svd: the rank must be from 0 to {}, got {}", shorter, rank);
  require(options.oversamples >= 0 && options.iterations >= 0,
          "randomized_svd: the oversamples and the iterations must not be negative");
  const Shape probes{column_count(a), rank + std::min(options.oversamples, shorter - rank)};
  const Tensor sample = random::Generator(options.seed, *a.device()).normal(probes, 0, 1, ops::real_type(a.dtype()));
  Tensor range = qr(matmul(a, sample)).q;
  for (int64_t i = 0; i < options.iterations; ++i) {
    range = qr(matmul(a, qr(matmul(adjoint(a), range)).q)).q;
    eval(range);
  }
  const Svd small = svd(matmul(adjoint(range), a), Factors::reduced);
  const Slice kept{0, rank};
  return {matmul(range, index(small.u, {Ellipsis(), kept})), copy(index(small.s, {Ellipsis(), kept})),
          copy(index(small.vh, {Ellipsis(), kept, Slice()}))};
}

}  // namespace treadle::linalg
