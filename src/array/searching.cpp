#include "array/operands.h"
#include "base/error.h"
#include "ops/complex_arithmetic.h"
#include "ops/indexing.h"
#include "ops/ordering.h"
#include "ops/selection.h"
#include "ops/statistics.h"
#include "ops/views.h"
#include "treadle/array.h"

namespace treadle {
namespace {

using array::rank_of;
using graph::Value;
using ops::Extreme;

Tensor extreme_position(std::string_view name, const Tensor& x, std::optional<int64_t> axis, bool keepdims,
                        Extreme extreme) {
  const auto tracer = +[](const Value& values, std::optional<int64_t> along, bool keeps, Extreme which) {
    const Value position =
        position_of_extreme(along ? values : ops::reshape(values, {values.size()}), along.value_or(0), which);
    if (!along) return ops::reshape(position, sym::Shape(keeps ? values.rank() : 0, 1));
    return keeps ? position : ops::squeeze(position, {*along});
  };
  return lazy::defer(name, tracer, x, axis, keepdims, extreme);
}

Tensor extreme_position_among_numbers(std::string_view name, const Tensor& x, std::optional<int64_t> axis,
                                      bool keepdims, Extreme extreme) {
  const Axes axes = axis ? Axes(*axis) : Axes();
  return lazy::in_routine([&] {
    const Tensor is_best = equal(x, extreme == Extreme::greatest ? nanmax(x, axes, true) : nanmin(x, axes, true));
    return where(any(is_best, axes, keepdims), extreme_position(name, is_best, axis, keepdims, Extreme::greatest), -1);
  });
}

Value sorting_order(const ops::Parts& z, int64_t axis, bool descending) {
  Value order = ops::argsort(z.imaginary ? z.imaginary : z.real, axis, descending, DType::i64);
  return z.imaginary ? ops::sort_pairs(ops::take_along_axis(z.real, order, axis), order, axis, descending)[1] : order;
}

Tensor positions_where(const Tensor& mask) {
  const Tensor flat = reshape(mask, {-1});
  return lazy::defer("nonzero", ops::true_positions, flat, count_nonzero(flat).to_vector<int64_t>()[0]);
}

}  // namespace

Tensor argmax(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return extreme_position("argmax", x, axis, keepdims, Extreme::greatest);
}
Tensor argmin(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return extreme_position("argmin", x, axis, keepdims, Extreme::least);
}
Tensor nanargmax(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return extreme_position_among_numbers("nanargmax", x, axis, keepdims, Extreme::greatest);
}
Tensor nanargmin(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return extreme_position_among_numbers("nanargmin", x, axis, keepdims, Extreme::least);
}

Tensor sort(const Tensor& x, int64_t axis, bool descending) {
  const auto tracer = +[](const ops::Parts& z, int64_t along, bool downwards) {
    if (!z.imaginary) return ops::Parts{ops::sort(z.real, along, downwards)};
    const Value order = sorting_order(z, along, downwards);
    return map_parts(z, [&](const Value& part) { return ops::take_along_axis(part, order, along); });
  };
  return lazy::defer("sort", tracer, x, axis, descending);
}

Tensor argsort(const Tensor& x, int64_t axis, bool descending) {
  return lazy::defer("argsort", sorting_order, x, axis, descending);
}

Tensor searchsorted(const Tensor& sorted, const TensorLike& values, SearchSide side) {
  const TensorLike table = sorted;
  const array::Promotion promotion({&table, &values});
  const DType dtype = promotion.holding_literals();
  return lazy::in_routine([&] {
    return lazy::defer("searchsorted", ops::searchsorted, array::converted(table, dtype, promotion.device()),
                       array::converted(values, dtype, promotion.device()), side == SearchSide::right);
  });
}

std::vector<Tensor> nonzero(const Tensor& x) {
  require(rank_of(x) > 0, "nonzero: a tensor of rank 0 has no coordinates; reshape it first");
  Tensor position = positions_where(array::converted(x, DType::boolean));
  std::vector<Tensor> coordinates;
  for (int axis = rank_of(x) - 1; axis > 0; --axis) {
    coordinates.insert(coordinates.begin(), position % x.shape()[axis]);
    position = floor_divide(position, x.shape()[axis]);
  }
  coordinates.insert(coordinates.begin(), position);
  return coordinates;
}

Unique unique_all(const Tensor& x) {
  const Tensor flat = reshape(x, {-1});
  const Tensor order = argsort(flat);
  const Tensor sorted = take(flat, order);
  const TensorOptions here{.device = sorted.device()};
  const Tensor is_first = not_equal(sorted, roll(sorted, {1})) | equal(arange(0, x.size(), 1, here), 0);
  const Tensor starts = positions_where(is_first);
  const Tensor inverse = zeros_like(order);
  assign(inverse, {order}, cumulative_sum(is_first, 0) - 1);
  return {take(sorted, starts), take(order, starts), reshape(inverse, x.shape()),
          diff(concat({starts, full({1}, x.size(), here)}))};
}

}  // namespace treadle
