#include "ops/reduce.h"

#include <algorithm>

#include "base/error.h"
#include "graph/primitives/reduce.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/marks.h"

namespace treadle::ops {
namespace {

using kernels::Reducer;

Value reduce(Reducer reducer, const Value& x, const Axes& axes) {
  require<Unsupported>(x.dtype() <= DType::f64, "cannot reduce {}; cast it first", x.dtype());
  std::vector<int> sorted;
  Shape shape = x.shape();
  for (const int64_t axis : axes) {
    sorted.push_back(normalize_axis(axis, x.rank()));
    shape[sorted.back()] = 1;
  }
  std::ranges::sort(sorted);
  require(std::ranges::adjacent_find(sorted) == sorted.end(), "the axes {} repeat one", axes);
  if (shape == x.shape()) return x;
  // Narrow integers are reduced wide, and wrap once at the end.
  const Value wide = is_integer(x.dtype()) ? widen(x) : x;
  return cast(apply_primitive(graph::Reduce(reducer, sorted), {wide}, {wide.dtype(), shape}), x.dtype());
}

}  // namespace

Value sum(const Value& x, const Axes& axes) { return reduce(Reducer::sum, x, axes); }
Value prod(const Value& x, const Axes& axes) { return reduce(Reducer::product, x, axes); }
Value min(const Value& x, const Axes& axes) { return reduce(Reducer::min, x, axes); }
Value max(const Value& x, const Axes& axes) { return reduce(Reducer::max, x, axes); }

Value mean(const Value& x, const Axes& axes) {
  const Value total = sum(widen(x), axes);
  Expr count = 1;
  for (const int64_t axis : axes) count *= x.shape()[normalize_axis(axis, x.rank())];
  return cast(total / size_value(count, total.dtype()), x.dtype());
}

Value softmax(const Value& x, const Axes& axes) {
  const Value wide = widen(x);
  const Value weights = exp(wide - max(wide, axes));
  return known_as("softmax", {x}, cast(weights * (1 / sum(weights, axes)), x.dtype()), axes);
}

Value log_softmax(const Value& x, const Axes& axes) {
  const Value wide = widen(x);
  const Value greatest = max(wide, axes);
  const Value shifted = wide - greatest;
  const Value log_total = log(sum(exp(shifted), axes));
  return known_as("log_softmax", {x}, cast(shifted - log_total, x.dtype()),
                  LogSoftmaxDetails{axes, greatest, log_total});
}

}  // namespace treadle::ops
