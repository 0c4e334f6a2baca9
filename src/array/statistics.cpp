#include "ops/statistics.h"

#include <cmath>

#include "array/operands.h"
#include "base/error.h"
#include "ops/complex_arithmetic.h"
#include "ops/ordering.h"
#include "ops/views.h"
#include "treadle/array.h"

namespace treadle {
namespace {

using array::listed_axes;
using array::rank_of;
using graph::Value;
using ops::Parts;
using Reduction = Value (*)(const Value&, const ops::Axes&);

Parts dropping_axes(const Parts& reduced, const ops::Axes& axes, bool keepdims) {
  return keepdims ? reduced : map_parts(reduced, [&](const Value& part) { return ops::squeeze(part, axes); });
}

Tensor reduced(lazy::Call call, Reduction reduction, const Tensor& x, const Axes& axes, bool keepdims) {
  const auto tracer = +[](Reduction reduce, const Value& values, const ops::Axes& along, bool keeps) {
    return dropping_axes({reduce(values, along)}, along, keeps);
  };
  return defer(std::move(call), tracer, reduction, x, listed_axes(axes, rank_of(x)), keepdims);
}

/// `x` in the type that its sums and products have.
Tensor for_accumulating(const Tensor& x, std::optional<DType> dtype) {
  require(dtype != DType::boolean, "cannot accumulate in bool; use `any` or `all`");
  if (dtype || array::kind_of(x.dtype()) >= array::Kind::real) return array::converted(x, dtype.value_or(x.dtype()));
  return array::converted(x, is_integer(x.dtype()) && !is_signed_integer(x.dtype()) ? DType::u64 : DType::i64);
}

Tensor with_initial(const Tensor& x, int64_t axis, int initial) {
  std::vector<std::pair<int64_t, int64_t>> widths(rank_of(x));
  widths[ops::normalize_axis(axis, rank_of(x))].first = 1;
  return pad(x, widths, Padding::constant, initial);
}

Tensor extreme_value(std::string_view name, Reduction reduction, const Tensor& x, const Axes& axes, bool keepdims) {
  for (const int64_t axis : listed_axes(axes, rank_of(x)))
    require(x.shape()[axis] > 0, "{}: axis {} of the shape {} is empty", name, axis, x.shape());
  return reduced(lazy::Call(name), reduction, x, axes, keepdims);
}

Tensor without_nans(const Tensor& x, double replacement) {
  return array::kind_of(x.dtype()) < array::Kind::real ? x : where(isnan(x), replacement, x);
}

Tensor extreme_number(std::string_view name, Reduction reduction, double worst, const Tensor& x, const Axes& axes,
                      bool keepdims) {
  return lazy::in_routine([&] {
    const Tensor best = extreme_value(name, reduction, without_nans(x, worst), axes, keepdims);
    return where(all(isnan(x), axes, keepdims), NAN, best);
  });
}

enum class Moment : uint8_t { mean, variance, deviation };

/// At zero its slope is taken as zero, and not as infinite.
Value root_of_squares(const Value& squares) {
  const Value is_zero = ops::equal(squares, 0);
  return ops::where(is_zero, 0, ops::sqrt(ops::where(is_zero, 1, squares)));
}

Tensor moment(std::string_view name, Moment which, const Tensor& x, const Axes& axes, bool keepdims, double correction,
              bool skips_nans) {
  const auto tracer =
      +[](Moment kind, const Parts& z, const Value& counts, const ops::Axes& along, bool keeps, double less) {
        Parts result = kind == Moment::mean ? ops::mean(z, along, counts) : Parts{variance(z, along, less, counts)};
        if (kind == Moment::deviation) result.real = root_of_squares(result.real);
        result.real = ops::cast(result.real, z.real.dtype());
        return dropping_axes(result, along, keeps);
      };
  return lazy::in_routine([&] {
    const std::optional<Tensor> counts = skips_nans ? std::optional(~isnan(x)) : std::nullopt;
    return lazy::defer(name, tracer, which, array::inexact(x), counts, listed_axes(axes, rank_of(x)), keepdims,
                       correction);
  });
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return lazy::in_routine(
      [&] { return reduced(lazy::by_parts("sum"), ops::sum, for_accumulating(x, dtype), axes, keepdims); });
}

Tensor prod(const Tensor& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  const auto tracer = +[](const Parts& z, const ops::Axes& along, bool keeps) {
    return dropping_axes(ops::prod(z, along), along, keeps);
  };
  return lazy::in_routine(
      [&] { return lazy::defer("prod", tracer, for_accumulating(x, dtype), listed_axes(axes, rank_of(x)), keepdims); });
}

Tensor cumulative_sum(const Tensor& x, int64_t axis, bool include_initial, std::optional<DType> dtype) {
  return lazy::in_routine([&] {
    Tensor sums = defer(lazy::by_parts("cumulative_sum"), ops::cumulative_sum, for_accumulating(x, dtype), axis);
    return include_initial ? with_initial(sums, axis, 0) : sums;
  });
}

Tensor cumulative_prod(const Tensor& x, int64_t axis, bool include_initial, std::optional<DType> dtype) {
  Parts (*const scan)(const Parts&, int64_t) = ops::cumulative_prod;
  return lazy::in_routine([&] {
    Tensor products = lazy::defer("cumulative_prod", scan, for_accumulating(x, dtype), axis);
    return include_initial ? with_initial(products, axis, 1) : products;
  });
}

Tensor min(const Tensor& x, const Axes& axes, bool keepdims) {
  const Reduction of_booleans = [](const Value& values, const ops::Axes& along) {
    return ops::operator~(ops::any(ops::operator~(values), along));
  };
  const Reduction of_numbers = ops::min;
  return extreme_value("min", x.dtype() == DType::boolean ? of_booleans : of_numbers, x, axes, keepdims);
}

Tensor max(const Tensor& x, const Axes& axes, bool keepdims) {
  const Reduction of_numbers = ops::max;
  return extreme_value("max", x.dtype() == DType::boolean ? ops::any : of_numbers, x, axes, keepdims);
}

Tensor any(const Tensor& x, const Axes& axes, bool keepdims) {
  return lazy::in_routine(
      [&] { return reduced(lazy::Call("any"), ops::any, array::converted(x, DType::boolean), axes, keepdims); });
}

Tensor all(const Tensor& x, const Axes& axes, bool keepdims) {
  return lazy::in_routine([&] { return ~any(logical_not(x), axes, keepdims); });
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, bool keepdims) {
  const DType counting = x.size() <= INT32_MAX ? DType::i32 : DType::i64;
  return lazy::in_routine(
      [&] { return array::converted(sum(array::converted(x, DType::boolean), axes, keepdims, counting), DType::i64); });
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdims) {
  return moment("mean", Moment::mean, x, axes, keepdims, 0, false);
}
Tensor var(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  return moment("var", Moment::variance, x, axes, keepdims, correction, false);
}
Tensor stddev(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  return moment("std", Moment::deviation, x, axes, keepdims, correction, false);
}

Tensor nansum(const Tensor& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return lazy::in_routine([&] { return sum(without_nans(x, 0), axes, keepdims, dtype); });
}
Tensor nanprod(const Tensor& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return lazy::in_routine([&] { return prod(without_nans(x, 1), axes, keepdims, dtype); });
}
Tensor nanmin(const Tensor& x, const Axes& axes, bool keepdims) {
  return is_float(x.dtype()) ? extreme_number("nanmin", ops::min, HUGE_VAL, x, axes, keepdims) : min(x, axes, keepdims);
}
Tensor nanmax(const Tensor& x, const Axes& axes, bool keepdims) {
  return is_float(x.dtype()) ? extreme_number("nanmax", ops::max, -HUGE_VAL, x, axes, keepdims)
                             : max(x, axes, keepdims);
}
Tensor nanmean(const Tensor& x, const Axes& axes, bool keepdims) {
  return moment("nanmean", Moment::mean, x, axes, keepdims, 0, true);
}
Tensor nanvar(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  return moment("nanvar", Moment::variance, x, axes, keepdims, correction, true);
}
Tensor nanstd(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  return moment("nanstd", Moment::deviation, x, axes, keepdims, correction, true);
}

Tensor diff(const Tensor& x, int64_t order, int64_t axis) {
  require(order >= 0, "diff: the order must not be negative, got {}", order);
  const int along = ops::normalize_axis(axis, rank_of(x));
  Tensor differences = x;
  for (int64_t i = 0; i < std::min(order, x.shape()[along]); ++i) {
    const Tensor later = split(differences, {1}, along)[1];
    const Tensor earlier = split(differences, {-1}, along)[0];
    differences = x.dtype() == DType::boolean ? later ^ earlier : later - earlier;
  }
  return copy(differences);
}

Tensor softmax(const Tensor& x, const Axes& axes) {
  return lazy::in_routine(
      [&] { return lazy::defer("softmax", ops::softmax, array::inexact(x), listed_axes(axes, rank_of(x))); });
}

}  // namespace treadle
