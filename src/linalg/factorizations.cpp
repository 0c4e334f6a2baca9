#include "ops/factorizations.h"

#include "base/error.h"
#include "base/math.h"
#include "lazy/defer.h"
#include "linalg/arguments.h"

namespace treadle::linalg {
namespace {

Qr qr_of_stack(const Tensor& a, Factors factors) {
  const int64_t count = a.shape()[0];
  const int64_t rows = row_count(a);
  const int64_t columns = column_count(a);
  if (a.size() == 0) {
    const int64_t inner = factors == Factors::complete ? rows : std::min(rows, columns);
    return {identities({count}, rows, inner, options_of(a)), zeros({count, inner, columns}, options_of(a))};
  }

  // One workgroup factors a strip, so a very tall matrix is cut into a batch of blocks, whose R's are factored again.
  constexpr int64_t block = 4096;
  if (factors == Factors::reduced && rows > 2 * block && columns * 8 <= block) {
    const int64_t blocks = ceil_div(rows, block);
    const Tensor padded = pad(a, {{0, 0}, {0, blocks * block - rows}, {0, 0}});
    const Qr parts = qr_of_stack(reshape(padded, {count * blocks, block, columns}), factors);
    const Qr whole = qr_of_stack(reshape(parts.r, {count, blocks * columns, columns}), factors);
    const Tensor q = matmul(parts.q, reshape(whole.q, parts.r.shape()));
    return {index(reshape(q, padded.shape()), {Slice(), Slice{0, rows}}), whole.r};
  }
  const std::vector<Tensor> results = lazy::defer("qr", ops::qr, a, factors == Factors::complete);
  return {results[0], results[1]};
}

}  // namespace

Lu factor_lu(const Tensor& a, FactorPrecision precision) {
  const Shape batch = batch_of(a);
  if (a.size() == 0) {
    const Shape steps = array::joined(batch, {std::min(row_count(a), column_count(a))});
    return {copy(a), zeros(steps, {DType::i32, a.device()})};
  }
  const std::vector<Tensor> results =
      lazy::defer("lu_factor", ops::lu, array::stacked(a, batch), precision == FactorPrecision::tf32);
  return {in_batch(results[0], batch), in_batch(results[1], batch)};
}

Lu lu_factor(const Tensor& a) { return factor_lu(matrices("lu_factor", a), FactorPrecision::f32); }

Tensor row_order(const Lu& lu) {
  const Tensor factors = matrices("row_order", lu.factors);
  const Shape batch = batch_of(factors);
  const Shape expected = array::joined(batch, {std::min(row_count(factors), column_count(factors))});
  require(is_integer(lu.pivots.dtype()) && lu.pivots.shape() == expected,
          "the pivots must be integers of shape {}, got {} of shape {}", expected, lu.pivots.dtype(),
          lu.pivots.shape());
  const int64_t rows = row_count(factors);
  const Tensor given = array::stacked(asarray(lu.pivots, {.device = factors.device()}), batch, 1);
  // Looking each pivot up reports one that is out of range, without a wait.
  const Tensor pivots = take(arange(0, rows, 1, {DType::i32, factors.device()}), where(given < 0, rows, given));
  return array::unstacked(lazy::defer("row_order", ops::row_order, pivots, rows), batch);
}

Tensor cholesky(const Tensor& given, Triangle triangle) {
  const Tensor a = square_matrices("cholesky", given);
  if (triangle == Triangle::upper) return copy(matrix_transpose(cholesky(matrix_transpose(a))));
  if (a.size() == 0) return copy(a);
  Tensor lower = array::unstacked(lazy::defer("cholesky", ops::cholesky, array::stacked(a, batch_of(a))), batch_of(a));
  eval(lower);
  require<LinAlgError>(!is_seen(~isfinite(diagonal(lower, 0, -2, -1))),
                       "cholesky: the matrix is not positive definite");
  return lower;
}

Qr qr(const Tensor& given, Factors factors) {
  const Tensor a = matrices("qr", given);
  const Shape batch = batch_of(a);
  const Qr stack = qr_of_stack(array::stacked(a, batch), factors);
  return {array::unstacked(stack.q, batch), array::unstacked(stack.r, batch)};
}

}  // namespace treadle::linalg
