// A pass for each axis, so that a window costs the sum of its sides and not their product.
#include <algorithm>

#include "kernels/pool/pool.h"

namespace treadle::kernels {
namespace {

bool has_wide_window(const PoolAxis& axis) { return axis.window != 1; }

/// Pools along the innermost wide axis into scratch memory, and leaves the others to whichever variant suits them.
void build_separable(Recipe& recipe, const PoolProblem& problem, const Config&) {
  const size_t axis =
      problem.axes.rend() - 1 - std::find_if(problem.axes.rbegin(), problem.axes.rend(), has_wide_window);
  const bool sums = problem.reducer() == Reducer::sum;
  const PoolStatistic partial = sums ? PoolStatistic::sum : PoolStatistic::max;
  const AxisOrder& order = problem.input.order;
  Shape shape = problem.input.shape;
  shape[axis] = problem.axes[axis].output;
  const Strided rows = recipe.scratch(sums ? compute_type(problem.input.dtype) : problem.input.dtype, shape, order);

  PoolProblem first{partial, {}, problem.input, Output::to(rows, shape, order)};
  for (const Index& size : shape) first.axes.push_back({size, size});
  first.axes[axis] = problem.axes[axis];
  pool(recipe, first);

  PoolProblem rest{partial, problem.axes, Input::from(rows, shape, order), problem.output};
  rest.axes[axis] = {shape[axis], shape[axis]};
  rest.output.store = [&](const Builder& k, const Coordinates& at, const Value& total, const Condition& guard) {
    problem.write(k, at, total, guard);
  };
  pool(recipe, rest);
}

}  // namespace

const Variant<PoolProblem> separable_pool{
    .name = "separable",
    .applies = [](const PoolProblem& problem, const Capabilities&) -> Condition {
      return !problem.finds_position() && std::ranges::count_if(problem.axes, has_wide_window) > 1;
    },
    .preferred = [](const PoolProblem& problem, const Capabilities&) { return problem.rereads_much(); },
    .build = build_separable,
};

}  // namespace treadle::kernels
