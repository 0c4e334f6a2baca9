#include "base/error.h"
#include "blas/operands.h"

namespace treadle::blas {
namespace {

/// The product, computed in the order that `c` has in memory, so that its kernel can write there.
Tensor product_for(const Tensor& c, const Tensor& a, const Tensor& b) {
  const Shape steps = strides(c);
  if (std::abs(steps.back()) <= std::abs(steps.end()[-2])) return matmul(a, b);
  return matrix_transpose(matmul(matrix_transpose(b), matrix_transpose(a)));
}

Tensor checked_product(const Routine& routine, const Tensor& a, const Tensor& b, const Tensor& c) {
  routine.require_shape("the right factor", b, {column_count(a), column_count(b)});
  routine.require_shape("the result", c, {row_count(a), column_count(b)});
  return product_for(c, a, b);
}

Tensor product_from(Side side, const Routine& routine, const Tensor& square, const Tensor& b, const Tensor& c) {
  return side == Side::left ? checked_product(routine, square, b, c) : checked_product(routine, b, square, c);
}

void require_square_beside(Side side, const Routine& routine, const Tensor& a, const Tensor& b) {
  const int64_t n = side == Side::left ? row_count(b) : column_count(b);
  routine.require_shape("a", a, {n, n});
}

void mirrored_matmul(std::string_view name, Op mirror, Side side, Triangle triangle, const TensorLike& alpha,
                     const Tensor& a, const Tensor& b, const TensorLike& beta, const Tensor& c) {
  const Routine routine(name, {{a, 2}, {b, 2}, {c, 2}});
  require_square_beside(side, routine, a, b);
  routine.update(c, routine.scaled(alpha, product_from(side, routine, mirrored(a, triangle, mirror), b, c)), beta);
}

/// With no `b`, the update of rank k; with one, that of rank 2k.
void rank_update(std::string_view name, Op mirror, Triangle triangle, Op op, const TensorLike& alpha, const Tensor& a,
                 const Tensor* b, const TensorLike& beta, const Tensor& c) {
  const Tensor& second = b != nullptr ? *b : a;
  const Routine routine(name, {{a, 2}, {second, 2}, {c, 2}});
  require(op == Op::none || op == mirror || !is_complex(a.dtype()), "{}: a complex operand can only be {}", name,
          mirror == Op::adjoint ? "as it is or adjoint" : "as it is or transposed");
  routine.require_shape("b", second, {row_count(a), column_count(a)});
  if (mirror == Op::adjoint) routine.require_real("beta", beta);
  if (mirror == Op::adjoint && b == nullptr) routine.require_real("alpha", alpha);
  const Tensor right = op == Op::none ? apply(mirror, second) : second;
  const Tensor product = routine.scaled(alpha, checked_product(routine, apply(op, a), right, c));
  update_triangle(routine, c, triangle, mirror, b != nullptr ? product + apply(mirror, product) : product, beta);
}

}  // namespace

void gemm(Op op_a, Op op_b, const TensorLike& alpha, const Tensor& a, const Tensor& b, const TensorLike& beta,
          const Tensor& c) {
  const Routine routine("gemm", {{a, 2}, {b, 2}, {c, 2}});
  routine.update(c, routine.scaled(alpha, checked_product(routine, apply(op_a, a), apply(op_b, b), c)), beta);
}

void gemm_grouped(Op op_a, Op op_b, const TensorLike& alpha, const std::vector<Tensor>& a, const std::vector<Tensor>& b,
                  const TensorLike& beta, const std::vector<Tensor>& c) {
  require(a.size() == b.size() && a.size() == c.size(), "gemm_grouped: expected lists of one length, got {}, {} and {}",
          a.size(), b.size(), c.size());
  const lazy::Routine together;
  const auto routine_for = [&](size_t i) { return Routine("gemm_grouped", {{a[i], 2}, {b[i], 2}, {c[i], 2}}); };
  std::vector<Tensor> products;
  for (size_t i = 0; i < a.size(); ++i) {
    const Routine routine = routine_for(i);
    products.push_back(routine.scaled(alpha, checked_product(routine, apply(op_a, a[i]), apply(op_b, b[i]), c[i])));
  }
  eval(products);
  for (size_t i = 0; i < a.size(); ++i) routine_for(i).update(c[i], products[i], beta);
}

void symm(Side side, Triangle triangle, const TensorLike& alpha, const Tensor& a, const Tensor& b,
          const TensorLike& beta, const Tensor& c) {
  mirrored_matmul("symm", Op::transpose, side, triangle, alpha, a, b, beta, c);
}

void hemm(Side side, Triangle triangle, const TensorLike& alpha, const Tensor& a, const Tensor& b,
          const TensorLike& beta, const Tensor& c) {
  mirrored_matmul("hemm", Op::adjoint, side, triangle, alpha, a, b, beta, c);
}

void syrk(Triangle triangle, Op op, const TensorLike& alpha, const Tensor& a, const TensorLike& beta, const Tensor& c) {
  rank_update("syrk", Op::transpose, triangle, op, alpha, a, nullptr, beta, c);
}

void herk(Triangle triangle, Op op, const TensorLike& alpha, const Tensor& a, const TensorLike& beta, const Tensor& c) {
  rank_update("herk", Op::adjoint, triangle, op, alpha, a, nullptr, beta, c);
}

void syr2k(Triangle triangle, Op op, const TensorLike& alpha, const Tensor& a, const Tensor& b, const TensorLike& beta,
           const Tensor& c) {
  rank_update("syr2k", Op::transpose, triangle, op, alpha, a, &b, beta, c);
}

void her2k(Triangle triangle, Op op, const TensorLike& alpha, const Tensor& a, const Tensor& b, const TensorLike& beta,
           const Tensor& c) {
  rank_update("her2k", Op::adjoint, triangle, op, alpha, a, &b, beta, c);
}

void trmm(Side side, Triangle triangle, Op op, Diagonal diagonal, const TensorLike& alpha, const Tensor& a,
          const Tensor& b) {
  const Routine routine("trmm", {{a, 2}, {b, 2}});
  require_square_beside(side, routine, a, b);
  routine.update(
      b, routine.scaled(alpha, product_from(side, routine, apply(op, triangular(a, triangle, diagonal)), b, b)));
}

void trsm(Side side, Triangle triangle, Op op, Diagonal diagonal, const TensorLike& alpha, const Tensor& a,
          const Tensor& b) {
  const Routine routine("trsm", {{a, 2}, {b, 2}});
  require_square_beside(side, routine, a, b);
  // x a = b is a^T x^T = b^T.
  const Op turn = side == Side::left ? Op::none : Op::transpose;
  const Tensor x =
      solve_triangular(apply(turn, apply(op, a)), apply(turn, apply(op, triangle)), diagonal, apply(turn, b));
  routine.update(b, routine.scaled(alpha, apply(turn, x)));
}

}  // namespace treadle::blas
