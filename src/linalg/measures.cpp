#include <cmath>

#include "linalg/arguments.h"

namespace treadle::linalg {
namespace {

/// The factors of the determinant: U's diagonal, negated wherever rows were swapped.
Tensor signed_pivots(std::string_view name, const Tensor& given) {
  const Tensor a = square_matrices(name, given);
  const Lu lu = lu_factor(a);
  const Tensor values = diagonal(lu.factors, 0, -2, -1);
  return where(equal(lu.pivots, arange(0, row_count(a), 1, {DType::i32, a.device()})), values, -values);
}

LogDeterminant log_of_product(const Tensor& factors) { return {prod(sign(factors), -1), sum(log(abs(factors)), -1)}; }

/// Unlike the square of `abs`, it has a second derivative at zero.
Tensor squared_magnitude(const Tensor& x) {
  return is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x);
}

/// At zero the slope of a root is taken as zero, and not as infinite.
Tensor power_of_size(const Tensor& size, double exponent) {
  if (exponent < 0 || exponent > 1) return pow(size, exponent);
  const Tensor is_zero = equal(size, 0);
  return where(is_zero, 0, pow(where(is_zero, 1, size), exponent));
}

/// Every comparison with NaN fails, so a singular matrix can leave it where an infinity is meant.
Tensor infinite_if_singular(const Tensor& condition, const Tensor& a) {
  return where(isnan(condition) & ~any(isnan(a), {-2, -1}), HUGE_VAL, condition);
}

}  // namespace

Tensor det(const Tensor& a) {
  const Tensor factors = signed_pivots("det", a);
  const Tensor product = prod(factors, -1);
  // The logarithms are less accurate, but do not overflow or vanish on the way.
  const LogDeterminant logarithm = log_of_product(factors);
  return where(isfinite(product) & not_equal(product, 0), product, logarithm.sign * exp(logarithm.log_magnitude));
}

LogDeterminant slogdet(const Tensor& a) { return log_of_product(signed_pivots("slogdet", a)); }

Tensor vector_norm(const Tensor& given, double order, const Axes& axes, bool keepdims) {
  const Tensor x = as_floats(given);
  const Tensor sizes = abs(x);
  if (order == 0) return sum(astype(not_equal(sizes, 0), sizes.dtype()), axes, keepdims);
  if (order == 1 || (order > 0 && sizes.size() == 0)) return sum(sizes, axes, keepdims);
  if (std::isinf(order)) return order > 0 ? max(sizes, axes, keepdims) : min(sizes, axes, keepdims);
  // The term that matters most becomes 1.
  const Tensor extreme = order > 0 ? max(sizes, axes, true) : 1 / scale_of(1 / sizes, axes);
  const Tensor scale = where(isfinite(extreme) & (extreme > 0), extreme, 1);
  const Tensor total = sum(order == 2 ? squared_magnitude(x / scale) : power_of_size(sizes / scale, order), axes, true);
  const Tensor norm = scale * power_of_size(total, 1 / order);
  return keepdims ? norm : copy(squeeze(norm, axes));
}

Tensor matrix_norm(const Tensor& given, Norm norm) {
  const Tensor a = matrices("matrix_norm", given);
  switch (norm) {
    case Norm::frobenius: return vector_norm(a, 2, {-2, -1});
    case Norm::nuclear: return sum(svdvals(a), -1);
    case Norm::two: return vector_norm(svdvals(a), HUGE_VAL, -1);
    case Norm::least_two: return min(svdvals(a), -1);
    case Norm::one: return vector_norm(sum(abs(a), -2), HUGE_VAL, -1);
    case Norm::least_one: return min(sum(abs(a), -2), -1);
    case Norm::infinity: return vector_norm(sum(abs(a), -1), HUGE_VAL, -1);
    default: return min(sum(abs(a), -1), -1);
  }
}

Tensor cond(const Tensor& given, Norm norm) {
  const Tensor a = matrices("cond", given);
  if (row_count(a) == 0 || column_count(a) == 0) throw LinAlgError("cond: an empty matrix has no condition number");
  if (norm == Norm::two || norm == Norm::least_two) {
    const Tensor values = svdvals(a);
    const Tensor largest = max(values, -1);
    const Tensor smallest = min(values, -1);
    return infinite_if_singular(norm == Norm::two ? largest / smallest : smallest / largest, a);
  }
  const Tensor inverse =
      lu_solve(lu_factor(square_matrices("cond", a)), eye(row_count(a), row_count(a), 0, options_of(a)));
  const Tensor is_regular = all(isfinite(inverse), {-2, -1});
  const Tensor of_inverse = matrix_norm(where(as_column(as_column(is_regular)), inverse, 0), norm);
  return infinite_if_singular(where(is_regular, matrix_norm(a, norm) * of_inverse, NAN), a);
}

/// Hager's ascent towards the largest column of the inverse, with Higham's vector for the matrices that mislead it.
Tensor cond_estimate(const Tensor& given) {
  const Tensor a = square_matrices("cond_estimate", given);
  const int64_t size = row_count(a);
  if (size == 0) return ones(batch_of(a), real_options_of(a));
  const Lu lu = lu_factor(a);
  const Tensor rows = as_column(arange(0, size, 1, {DType::i64, a.device()}));
  const auto growth = [](const Tensor& x, const Tensor& y) { return sum(abs(y), {-2, -1}) / sum(abs(x), {-2, -1}); };

  const Tensor ramp = 1 + astype(rows, a.dtype()) / std::max<int64_t>(size - 1, 1);
  const Tensor alternating = where(equal(rows % 2, 0), ramp, -ramp);
  Tensor estimate = growth(alternating, lu_solve(lu, alternating));
  Tensor x = ones_like(ramp);
  for (int step = 0; step < 5; ++step) {
    const Tensor y = lu_solve(lu, x);
    estimate = maximum(estimate, growth(x, y));
    const Tensor slopes = lu_solve(lu, where(equal(y, 0), 1, sign(y)), Op::adjoint);
    x = astype(equal(rows, argmax(abs(slopes), -2, true)), a.dtype());
    eval({estimate, x});
  }
  return infinite_if_singular(matrix_norm(a, Norm::one) * estimate, a);
}

}  // namespace treadle::linalg
