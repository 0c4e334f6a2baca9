// Windows that are too large for one invocation are the rows of a reduction.
#include "kernels/pool/pool.h"

namespace treadle::kernels {
namespace {

Value read_tap(const Builder& k, const PoolProblem& problem, const Index& row, const Index& column, Condition guard) {
  Coordinates at = sym::unflatten(row, problem.output.shape);
  // An axis whose window is 1 stays out of this, so that a plane's taps join into one run again.
  Shape windows = problem.each(&PoolAxis::window);
  std::erase(windows, Index(1));
  const Coordinates taps = sym::unflatten(column, windows);
  auto tap = taps.begin();
  for (size_t i = 0; i < at.size(); ++i) {
    const PoolAxis& axis = problem.axes[i];
    at[i] = axis.tap(axis.output == 1 ? 0 : at[i], axis.window == 1 ? 0 : *tap++);
    if (!axis.stays_inside(axis.output).always()) guard = guard && within(at[i], axis.input);
  }
  return problem.read(k, at, guard);
}

ReduceProblem as_reduction(const PoolProblem& problem) {
  const auto element = [&](const Builder& k, const Index& row, const Index& column, ReduceProblem::Results,
                           const Condition& guard) { return read_tap(k, problem, row, column, guard); };
  const auto store = [&](const Builder& k, const Index& row, ReduceProblem::Results totals, const Condition& guard) {
    problem.write(k, sym::unflatten(row, problem.output.shape), totals[0], guard);
  };
  return {.rows = problem.outputs(),
          .columns = problem.taps(),
          .columns_adjacent = problem.axes.back().slides(),
          .memory_dtype = problem.input.dtype,
          .stages = {{problem.reducer(), compute_type(problem.input.dtype), element}},
          .store_row = store};
}

Condition covers_the_plane(const PoolProblem& problem, const Capabilities&) {
  Condition covers = !problem.finds_position();
  for (const PoolAxis& axis : problem.axes) {
    if (axis.slides()) covers = covers && equal(axis.output, 1) && equal(axis.window, axis.input);
  }
  return covers;
}

}  // namespace

const Variant<PoolProblem> whole_plane_pool{
    .name = "whole_plane",
    .applies = covers_the_plane,
    .build = [](Recipe& recipe, const PoolProblem& problem, const Config&) { reduce(recipe, as_reduction(problem)); },
};

const Variant<PoolProblem> window_parallel_pool{
    .name = "window_parallel",
    .applies = [](const PoolProblem& problem, const Capabilities&) -> Condition { return !problem.finds_position(); },
    .preferred =
        [](const PoolProblem& problem, const Capabilities& capabilities) {
          const Condition overlaps = problem.outputs() * problem.taps() > 8 * sym::product(problem.input.shape);
          const Condition few_outputs = problem.outputs() < capabilities.compute_units * 32;
          return problem.taps() >= 128 && (few_outputs || (!overlaps && !capabilities.simd_loops));
        },
    .configurations =
        [](const PoolProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return team_reduce.configurations(as_reduction(problem), capabilities, hints);
        },
    .build = [](Recipe& recipe, const PoolProblem& problem,
                const Config& config) { team_reduce.build(recipe, as_reduction(problem), config); },
};

}  // namespace treadle::kernels
