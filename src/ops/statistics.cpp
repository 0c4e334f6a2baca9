#include "ops/statistics.h"

#include <cmath>

#include "base/error.h"
#include "ops/complex_arithmetic.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/ordering.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

/// `z` moved `distance` places along `axis`, with ones in the places that it leaves.
Parts shifted_in_ones(const Parts& z, int axis, const Expr& distance, const Expr& growth) {
  std::vector<Expr> before(z.real.rank());
  std::vector<Expr> after(z.real.rank());
  before[axis] = distance;
  after[axis] = growth - distance;
  return {pad(z.real, before, after, scalar(z.real.dtype(), 1)), pad(z.imaginary, before, after)};
}

Value counted(const Value& x, const Axes& axes, const Value& counts) {
  return counts ? cast(sum(cast(counts, DType::i64), axes), x.dtype()) : reduced_count(x, axes, x.dtype());
}

Value sum_where(const Value& x, const Axes& axes, const Value& counts) {
  return sum(counts ? where(counts, x, 0) : x, axes);
}

}  // namespace

Value position_of_extreme(const Value& x, int64_t axis, Extreme extreme, bool takes_last) {
  const Axes axes{axis};
  const Expr& size = x.shape()[normalize_axis(axis, x.rank())];
  require(hints().decide(size > 0), "the axis is empty");
  const DType counting = hints().decide(size < INT32_MAX) ? DType::i32 : DType::i64;
  // A narrow float that is fused in has not been rounded yet, so its extreme must not be either.
  const Value wide = x.dtype() == DType::boolean ? cast(x, DType::i32) : widen(x);
  const Value is_extreme =
      equal(wide, extreme == Extreme::greatest ? max(wide, axes) : min(wide, axes)) | not_equal(wide, wide);
  const Value positions = iota(counting, x.shape(), axis);
  return cast(takes_last ? max(where(is_extreme, positions, 0), axes)
                         : min(where(is_extreme, positions, size_value(size - 1, counting)), axes),
              DType::i64);
}

Value any(const Value& x, const Axes& axes) { return max(cast(x, DType::i32), axes) > 0; }

Parts prod(const Parts& z, const Axes& axes) {
  if (!z.imaginary) return {prod(z.real, axes)};
  // Reductions are of real numbers, so each axis is folded in half until one element is left.
  Parts product = z;
  for (const int64_t axis : axes) {
    const int along = normalize_axis(axis, z.real.rank());
    const Expr size = product.real.shape()[along];
    int64_t length = 1;
    while (hints().decide(size > length)) length *= 2;
    for (product = shifted_in_ones(product, along, 0, length - size); length > 1; length /= 2) {
      const auto half = [&](int64_t start) {
        return map_parts(product, [&](const Value& part) { return slice(part, along, start, length / 2); });
      };
      product = half(0) * half(length / 2);
    }
  }
  return product;
}

Parts cumulative_prod(const Parts& z, int64_t axis) {
  if (!z.imaginary) return {cumulative_prod(z.real, axis)};
  // Each round doubles the run of elements that a product covers.
  const int along = normalize_axis(axis, z.real.rank());
  Parts product = z;
  for (int64_t run = 1; hints().decide(z.real.shape()[along] > run); run *= 2)
    product = product * shifted_in_ones(product, along, run, 0);
  return product;
}

Value reduced_count(const Value& x, const Axes& axes, DType dtype) {
  Expr count = 1;
  for (const int64_t axis : axes) count *= x.shape()[normalize_axis(axis, x.rank())];
  return size_value(count, dtype);
}

Parts mean(const Parts& z, const Axes& axes, const Value& counts) {
  const Value count = counted(widen(z.real), axes, counts);
  return map_parts(z, [&](const Value& part) { return sum_where(widen(part), axes, counts) / count; });
}

Value variance(const Parts& z, const Axes& axes, double correction, const Value& counts) {
  const Parts wide = map_parts(z, [](const Value& part) { return widen(part); });
  const Parts gaps = wide - mean(wide, axes, counts);
  // Squaring a NaN that is left out would still put it in the gradient.
  const Value squares =
      sum(squared_magnitude(counts ? where(counts, gaps, {scalar(wide.real.dtype(), 0)}) : gaps), axes);
  const Value freedom = counted(wide.real, axes, counts) - correction;
  if (!counts) return squares / where(freedom > 0, freedom, 0);
  return where(freedom > 0, squares / where(freedom > 0, freedom, 1), NAN);
}

}  // namespace treadle::ops
