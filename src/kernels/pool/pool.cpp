#include "kernels/pool/pool.h"

#include <algorithm>

#include "base/scalar.h"
#include "kernels/problem_key.h"

namespace treadle::kernels {
namespace {

AxisOrder traversal_order(const PoolProblem& problem) {
  AxisOrder sliding = problem.input.order;
  std::erase_if(sliding, [&](int axis) { return !problem.axes[axis].slides(); });
  // Ties between maxima go to the first in row-major order.
  if (problem.finds_position() && !std::ranges::is_sorted(sliding)) return sym::row_major_order(problem.axes.size());
  // An axis of one element has no place in memory, and must not pass for the innermost.
  AxisOrder order = problem.input.order;
  std::ranges::stable_partition(
      order, [&](int axis) { return !problem.axes[axis].slides() && problem.axes[axis].input == 1; });
  return order;
}

PoolProblem transposed(const PoolProblem& problem, const AxisOrder& order) {
  PoolProblem result{problem.statistic, {}, {problem.input.dtype}, {problem.output.dtype}};
  for (const int axis : order) result.axes.push_back(problem.axes[axis]);
  result.input.shape = result.each(&PoolAxis::input);
  result.output.shape = result.each(&PoolAxis::output);
  result.input.order = result.output.order = sym::row_major_order(order.size());
  const AxisOrder back = sym::inverse_permutation(order);
  result.input.load = [&problem, back](const Builder& k, const Coordinates& at, const Condition& guard) {
    return problem.input.load(k, sym::permuted(at, back), guard);
  };
  result.output.store = [&problem, back](const Builder& k, const Coordinates& at, const Value& value,
                                         const Condition& guard) {
    problem.output.store(k, sym::permuted(at, back), value, guard);
  };
  return result;
}

runtime::ProblemKey pool_key(const PoolProblem& problem) {
  const std::string_view statistic = problem.finds_position()            ? "position"
                                     : problem.reducer() == Reducer::max ? "max"
                                                                         : "sum";
  runtime::ProblemKey key{formatted("{} {} {}", statistic, key_part(problem.input), key_part(problem.output))};
  for (const PoolAxis& axis : problem.axes) {
    key.sizes.emplace_back("size", axis.output);
    if (axis.slides()) key.sizes.insert(key.sizes.end(), {{"window", axis.window}, {"stride", axis.stride}});
    if (axis.dilation != 1) key.sizes.emplace_back("dilation", axis.dilation);
  }
  return key;
}

}  // namespace

PoolAxis::Taps PoolAxis::taps_between(const Index& at, const Index& lowest, const Index& end) const {
  const Index first = ceil_div(max(lowest - tap(at, 0), 0), dilation);
  return {first, min(ceil_div(end - tap(at, 0), dilation), window) - first};
}

Index PoolAxis::counted_taps(const Index& at) const {
  const Index lowest = select(counts_padding, -pad_before, 0);
  const Index end = input + select(counts_padding, pad_after, 0);
  if ((tap(0, 0) >= lowest && tap(0, 0) + span(output) <= end).always()) return window;
  return max(taps_between(at, lowest, end).count, 1);
}

Shape PoolProblem::each(Index PoolAxis::* member) const {
  Shape values;
  for (const PoolAxis& axis : axes) values.push_back(axis.*member);
  return values;
}

Value PoolProblem::neutral(const Builder& k) const { return widen(identity(k, reducer(), input.dtype)); }

Value PoolProblem::read(const Builder& k, const Coordinates& at, const Condition& guard) const {
  const Value value = input.load(k, at, guard);
  return reducer() == Reducer::sum ? value : select(guard, value, neutral(k));
}

void PoolProblem::write(const Builder& k, const Coordinates& at, const Value& total, const Condition& guard) const {
  if (statistic != PoolStatistic::mean) return output.store(k, at, total, guard);
  // Multiplied as floats, so that the outputs of a tile share each axis's conversion.
  Value count = k.value(total.dtype(), 1);
  for (size_t i = 0; i < axes.size(); ++i) count = count * axes[i].counted_taps(at[i]);
  // A division would cost more than a small window's sum, and be no more accurate than that sum is.
  output.store(k, at, total.dtype() == DType::f32 ? total * fast_reciprocal(count) : total / count, guard);
}

void pool(Recipe& recipe, const PoolProblem& problem) {
  for (const PoolAxis& axis : problem.axes) recipe.cover(axis.span(axis.output) + axis.pad_before + axis.pad_after);
  recipe.cover(problem.taps());
  build_best(recipe, "pool", transposed(problem, traversal_order(problem)),
             {&whole_plane_pool, &window_parallel_pool, &staged_pool, &row_reuse_pool, &unrolled_pool, &separable_pool,
              &general_pool},
             pool_key(problem));
}

}  // namespace treadle::kernels
