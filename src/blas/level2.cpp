#include "blas/operands.h"

namespace treadle::blas {
namespace {

/// As a reduction, which reads the matrix once and fuses whatever masks it.
Tensor times_vector(const Tensor& a, const Tensor& x) { return sum(a * as_row(x), -1); }

/// Only where `mask` holds, so that an infinite element of `x` does not meet the zeros of the other triangle.
Tensor masked_times_vector(const Tensor& mask, const Tensor& a, const Tensor& x) {
  return sum(where(mask, a * as_row(x), 0), -1);
}

void mirrored_product(std::string_view name, Op mirror, Triangle triangle, const TensorLike& alpha, const Tensor& a,
                      const Tensor& x, const TensorLike& beta, const Tensor& y) {
  const Routine routine(name, {{a, 2}, {x, 1}, {y, 1}});
  const int64_t n = row_count(a);
  routine.require_shape("a", a, {n, n});
  routine.require_shape("x", x, {n});
  routine.require_shape("y", y, {n});
  // Each half is read in the order of its memory.
  const Tensor stored = masked_times_vector(triangle_mask(a, triangle, false), a, x);
  const Tensor other = masked_times_vector(triangle_mask(a, apply(mirror, triangle), false), apply(mirror, a), x);
  const Tensor middle = diagonal(a, 0, -2, -1);
  routine.update(y, routine.scaled(alpha, stored + other + (mirror == Op::adjoint ? real(middle) : middle) * x), beta);
}

Tensor outer(const Routine& routine, const TensorLike& alpha, const Tensor& x, const Tensor& y, Op op_y,
             const Tensor& a) {
  routine.require_shape("a", a, {x.shape().back(), y.shape().back()});
  return routine.scaled(alpha, as_column(x) * apply(op_y, as_column(y)));
}

void add_outer(std::string_view name, Op op_y, const TensorLike& alpha, const Tensor& x, const Tensor& y,
               const Tensor& a) {
  const Routine routine(name, {{x, 1}, {y, 1}, {a, 2}});
  routine.update(a, outer(routine, alpha, x, y, op_y, a), 1);
}

void add_own_outer(std::string_view name, Op mirror, Triangle triangle, const TensorLike& alpha, const Tensor& x,
                   const Tensor& a) {
  const Routine routine(name, {{x, 1}, {a, 2}});
  if (mirror == Op::adjoint) routine.require_real("alpha", alpha);
  update_triangle(routine, a, triangle, mirror, outer(routine, alpha, x, x, mirror, a), 1);
}

void add_both_outers(std::string_view name, Op mirror, Triangle triangle, const TensorLike& alpha, const Tensor& x,
                     const Tensor& y, const Tensor& a) {
  const Routine routine(name, {{x, 1}, {y, 1}, {a, 2}});
  routine.require_shape("y", y, {x.shape().back()});
  const Tensor half = outer(routine, alpha, x, y, mirror, a);
  update_triangle(routine, a, triangle, mirror, half + apply(mirror, half), 1);
}

}  // namespace

void gemv(Op op, const TensorLike& alpha, const Tensor& a, const Tensor& x, const TensorLike& beta, const Tensor& y) {
  const Routine routine("gemv", {{a, 2}, {x, 1}, {y, 1}});
  const Tensor left = apply(op, a);
  routine.require_shape("x", x, {column_count(left)});
  routine.require_shape("y", y, {row_count(left)});
  routine.update(y, routine.scaled(alpha, times_vector(left, x)), beta);
}

void symv(Triangle triangle, const TensorLike& alpha, const Tensor& a, const Tensor& x, const TensorLike& beta,
          const Tensor& y) {
  mirrored_product("symv", Op::transpose, triangle, alpha, a, x, beta, y);
}

void hemv(Triangle triangle, const TensorLike& alpha, const Tensor& a, const Tensor& x, const TensorLike& beta,
          const Tensor& y) {
  mirrored_product("hemv", Op::adjoint, triangle, alpha, a, x, beta, y);
}

void ger(const TensorLike& alpha, const Tensor& x, const Tensor& y, const Tensor& a) {
  add_outer("ger", Op::transpose, alpha, x, y, a);
}

void gerc(const TensorLike& alpha, const Tensor& x, const Tensor& y, const Tensor& a) {
  add_outer("gerc", Op::adjoint, alpha, x, y, a);
}

void syr(Triangle triangle, const TensorLike& alpha, const Tensor& x, const Tensor& a) {
  add_own_outer("syr", Op::transpose, triangle, alpha, x, a);
}

void her(Triangle triangle, const TensorLike& alpha, const Tensor& x, const Tensor& a) {
  add_own_outer("her", Op::adjoint, triangle, alpha, x, a);
}

void syr2(Triangle triangle, const TensorLike& alpha, const Tensor& x, const Tensor& y, const Tensor& a) {
  add_both_outers("syr2", Op::transpose, triangle, alpha, x, y, a);
}

void her2(Triangle triangle, const TensorLike& alpha, const Tensor& x, const Tensor& y, const Tensor& a) {
  add_both_outers("her2", Op::adjoint, triangle, alpha, x, y, a);
}

void trmv(Triangle triangle, Op op, Diagonal diagonal, const Tensor& a, const Tensor& x) {
  const Routine routine("trmv", {{a, 2}, {x, 1}});
  routine.require_shape("a", a, {x.shape().back(), x.shape().back()});
  const Tensor mask = triangle_mask(a, apply(op, triangle), diagonal == Diagonal::stored);
  const Tensor product = masked_times_vector(mask, apply(op, a), x);
  routine.update(x, diagonal == Diagonal::unit ? product + x : product);
}

void trsv(Triangle triangle, Op op, Diagonal diagonal, const Tensor& a, const Tensor& x) {
  const Routine routine("trsv", {{a, 2}, {x, 1}});
  routine.require_shape("a", a, {x.shape().back(), x.shape().back()});
  routine.update(x, squeeze(solve_triangular(apply(op, a), apply(op, triangle), diagonal, as_column(x)), -1));
}

}  // namespace treadle::blas
