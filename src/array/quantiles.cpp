#include <cmath>

#include "array/operands.h"
#include "base/error.h"
#include "treadle/array.h"

namespace treadle {
namespace {

/// The value at each of `positions`, which are not whole, along the last axis of `sorted`.
Tensor interpolated(const Tensor& sorted, const Tensor& positions, Interpolation method) {
  const auto at = [&](const Tensor& whole) {
    return take_along_axis(sorted, clip(astype(whole, DType::i64), 0, sorted.shape().back() - 1));
  };
  if (method == Interpolation::lower) return at(floor(positions));
  if (method == Interpolation::higher) return at(ceil(positions));
  if (method == Interpolation::nearest) return at(round(positions));
  const Tensor below = array::inexact(at(floor(positions)));
  const Tensor above = array::inexact(at(ceil(positions)));
  // Halves of a subnormal number may be rounded. Tied neighbours both stay in the formula, for the gradient's sake.
  if (method == Interpolation::midpoint)
    return where(equal(below, above) & isfinite(below), below + (above - below) * 0.5, below * 0.5 + above * 0.5);
  // From the nearer end, so that the results never fall as the fraction rises.
  const Tensor part = array::converted(positions - floor(positions), below.dtype());
  const Tensor between = where(part < 0.5, below + (above - below) * part, above - (above - below) * (1 - part));
  return where(equal(below, above) & isinf(below), below, between);
}

Tensor quantiles(const Tensor& x, const std::vector<double>& fractions, const Axes& axes, bool keepdims,
                 Interpolation method, bool skips_nans) {
  require(!is_complex(x.dtype()), "quantile: expected real numbers, got {}", x.dtype());
  for (const double fraction : fractions)
    require(fraction >= 0 && fraction <= 1, "quantile: fractions must be from 0 to 1, got {}", fraction);
  const std::vector<int64_t> along = array::listed_axes(axes, array::rank_of(x));
  std::vector<int64_t> order = array::other_axes(along, array::rank_of(x));
  Shape shape{std::ssize(fractions)};
  int64_t length = 1;
  for (int64_t axis = 0; axis < array::rank_of(x); ++axis) {
    const bool is_kept = std::ranges::count(along, axis) == 0;
    if (is_kept || keepdims) shape.push_back(is_kept ? x.shape()[axis] : 1);
    if (!is_kept) length *= x.shape()[axis];
  }
  order.insert(order.end(), along.begin(), along.end());

  return lazy::in_routine([&] {
    if (x.size() == 0) return full(shape, NAN, {array::inexact(x).dtype(), x.device()});
    const Tensor sorted = sort(reshape(permute_dims(x, order), {-1, length}));
    const Device device = *sorted.device();
    const Tensor wanted = fractions.size() == 1
                              ? full({1, 1}, fractions[0], {.device = device})
                              : asarray(Tensor(fractions, {1, shape[0]}), {default_float(device), device});
    const TensorLike last = skips_nans ? TensorLike(count_nonzero(~isnan(sorted), -1, true) - 1) : length - 1;
    Tensor found = interpolated(sorted, wanted * last, method);
    if (!skips_nans && is_float(x.dtype())) found = where(isnan(index(sorted, {Slice(), Slice{-1}})), NAN, found);
    return copy(reshape(matrix_transpose(found), shape));
  });
}

}  // namespace

Tensor quantile(const Tensor& x, const std::vector<double>& fractions, const Axes& axes, bool keepdims,
                Interpolation method) {
  return quantiles(x, fractions, axes, keepdims, method, false);
}

Tensor nanquantile(const Tensor& x, const std::vector<double>& fractions, const Axes& axes, bool keepdims,
                   Interpolation method) {
  return quantiles(x, fractions, axes, keepdims, method, true);
}

Tensor median(const Tensor& x, const Axes& axes, bool keepdims) {
  return squeeze(quantile(x, {0.5}, axes, keepdims, Interpolation::midpoint), 0);
}

Tensor nanmedian(const Tensor& x, const Axes& axes, bool keepdims) {
  return squeeze(nanquantile(x, {0.5}, axes, keepdims, Interpolation::midpoint), 0);
}

}  // namespace treadle
