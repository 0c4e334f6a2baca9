#include "ops/ordering.h"

#include <algorithm>

#include "kernels/reduce/reduce.h"
#include "onnx/operators/common.h"
#include "ops/selection.h"

namespace treadle::onnx {
namespace {

Value accumulate(Call& call, kernels::Reducer reducer) {
  const Value x = call.input(0);
  const int axis = normalize_axis(call.fixed_scalar(call.input(1)), x.rank());
  const Expr size = x.shape()[axis];
  const auto oriented = [&](const Value& line) {
    return call.flag("reverse") ? slice(line, axis, size - 1, size, -1) : line;
  };
  return oriented((call.flag("exclusive") ? exclusive_scan : scan)(oriented(x), axis, reducer, {}));
}

Results largest_or_smallest(Call& call) {
  const Expr k = call.has(1) ? call.size(call.input(1)) : call.integer("k");
  const std::vector<Value> first = top_k(call.input(0), k, call.integer("axis", -1), call.flag("largest", true));
  return {first[0], first[1]};
}

/// Where a boolean vector is true. The host reads how many there are.
Value true_positions(Call& call, const Value& mask) { return ops::true_positions(mask, call.size(count_true(mask))); }

Value flattened(const Value& x) { return reshape(x, {x.size()}); }

Value non_zero(Call& call) {
  const Value x = call.input(0);
  const Value positions = expand_dims(true_positions(call, cast(flattened(x), DType::boolean)), {0});
  std::vector<Value> coordinates{slice(positions, 0, 0, 0)};
  for (int axis = 0; axis < x.rank(); ++axis) {
    coordinates.push_back(positions / size_value(sym::product(sizes_of(x, axis + 1, x.rank()))) %
                          size_value(x.shape()[axis]));
  }
  return concat(coordinates, 0);
}

Value compress(Call& call) {
  const Value x = call.has_attribute("axis") ? call.input(0) : flattened(call.input(0));
  require_rank(call.input(1), 1, 1, "the condition");
  return take(x, true_positions(call, call.input(1)), call.integer("axis", 0));
}

Results unique(Call& call) {
  const Value x = call.has_attribute("axis") ? call.input(0) : flattened(call.input(0));
  const int axis = normalize_axis(call.integer("axis", 0), x.rank());
  const Expr count = x.shape()[axis];
  Axes axes = axis_range(0, x.rank());
  std::rotate(axes.begin(), axes.begin() + axis, axes.begin() + axis + 1);
  const Value moved = transpose(x, axes);
  const Value rows = reshape(moved, {count, sym::product(sizes_of(moved, 1, x.rank()))});
  // Stable sorts from the last column to the first put the rows in lexicographic order.
  Value order = iota(DType::i64, {count}, 0);
  for (int64_t column = hints().fix(rows.shape()[1]); column-- > 0;) {
    order = sort_pairs(take(flattened(slice(rows, 1, column, 1)), order, 0), order, 0, false)[1];
  }
  const Value sorted = take(rows, order, 0);
  const Value differs = max(cast(not_equal(sorted, pad(sorted, {1, 0}, {-1, 0})), DType::i32), {1});
  const Value starts_group = (flattened(differs) > 0) | equal(iota(DType::i64, {count}, 0), 0);
  const Value starts = true_positions(call, starts_group);
  Value firsts = take(order, starts, 0);
  Value groups = sort_pairs(order, cumulative_sum(cast(starts_group, DType::i64), 0) - 1, 0, false)[1];
  Value counts = run_lengths(starts, count);
  if (!call.flag("sorted", true)) {
    const Value by_appearance = argsort(firsts, 0);
    firsts = take(firsts, by_appearance, 0);
    counts = take(counts, by_appearance, 0);
    groups = cast(take(argsort(by_appearance, 0), groups, 0), DType::i64);
  }
  return {take(x, firsts, axis), firsts, groups, counts};
}

}  // namespace

void add_ordering(Registry& registry) {
  registry.add("Compress", compress);
  registry.add("CumProd", [](Call& call) { return accumulate(call, kernels::Reducer::product); });
  registry.add("CumSum", [](Call& call) { return accumulate(call, kernels::Reducer::sum); });
  registry.add("NonZero", non_zero);
  registry.add("TopK", largest_or_smallest);
  registry.add("Unique", unique);
}

}  // namespace treadle::onnx
