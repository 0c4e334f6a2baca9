// Where a rule reduces twice, the second reduction reads the first, so that they share a kernel.
#include "autograd/rules.h"
#include "base/error.h"
#include "graph/primitives/ordering.h"
#include "graph/primitives/reduce.h"
#include "ops/ordering.h"

namespace treadle::autograd {
namespace {

using namespace ops;
using kernels::Reducer;

Axes reduced_axes(const Site& site) {
  const std::vector<int>& axes = site.primitive<graph::Reduce>().axes;
  return {axes.begin(), axes.end()};
}

Value wide_cotangent(const Site& site) { return widen(apart(site.cotangent())); }

/// Running sums from the far end.
Value sums_from_the_end(const Value& x, int axis) {
  const auto flipped = [&](const Value& line) { return slice(line, axis, x.shape()[axis] - 1, x.shape()[axis], -1); };
  return flipped(cumulative_sum(flipped(x), axis));
}

}  // namespace

Values extreme_rule(const Site& site) {
  const Axes axes = reduced_axes(site);
  // The result may have been rounded to a narrow type, and the input not.
  const Value x = widen(site.input(0));
  const Value extreme = site.primitive<graph::Reduce>().reducer == Reducer::max ? max(x, axes) : min(x, axes);
  const Value is_taken = equal(x, extreme) | is_nan(x);
  return {where(is_taken, wide_cotangent(site) / sum(cast(is_taken, x.dtype()), axes), 0)};
}

Values product_rule(const Site& site) {
  const Axes axes = reduced_axes(site);
  const Value x = widen(site.input(0));
  const Value is_zero = equal(x, 0);
  const Value others = where(is_zero, 1, x);
  const Value count = cast(is_zero, DType::i32);
  const Value other_zeros = sum(count, axes) - count;
  // One other zero stays a factor, for the sake of the second derivative.
  const Value zeros = where(is_zero, x, 0);
  const Value factor = where(equal(other_zeros, 0), 1, where(equal(other_zeros, 1), sum(zeros, axes) - zeros, 0));
  return {wide_cotangent(site) * prod(others, axes) / others * factor};
}

Values scan_rule(const Site& site) {
  const auto& scan = site.primitive<graph::Scan>();
  require<Unsupported>(scan.reducer <= Reducer::product && site.node().inputs.size() == 1,
                       "of the scans, only sums and products without segments have gradients");
  const Value cotangent = site.cotangent();
  if (scan.reducer == Reducer::sum) return {sums_from_the_end(cotangent, scan.axis)};
  const Value x = site.input(0);
  const Value is_zero = equal(x, 0);
  const Value zeros_so_far = cumulative_sum(cast(is_zero, DType::i32), scan.axis);
  Value gradient = sums_from_the_end(cotangent * site.result(), scan.axis) / where(is_zero, 1, x);
  // The second zero's gradient is zero, but has a slope.
  for (int nth = 1; nth <= (Site::is_final() ? 1 : 2); ++nth) {
    const Value is_it = is_zero & equal(zeros_so_far, nth);
    const Value but_for_it = cumulative_prod(where(is_it, 1, x), scan.axis);
    gradient = where(is_it, sums_from_the_end(cotangent * but_for_it, scan.axis), gradient);
  }
  return {gradient};
}

Values softmax_rule(const Site& site) {
  const Value y = widen(site.result());
  const Value cotangent = wide_cotangent(site);
  return {y * (cotangent - sum(cotangent * y, site.details<Axes>()))};
}

Values log_softmax_rule(const Site& site) {
  const auto& [axes, greatest, log_total] = site.details<LogSoftmaxDetails>();
  const Value cotangent = wide_cotangent(site);
  return {cotangent - exp(widen(site.input(0)) - apart(greatest) - apart(log_total)) * sum(cotangent, axes)};
}

}  // namespace treadle::autograd
