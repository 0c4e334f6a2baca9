// For devices with SIMD loops: a row of lanes takes a row of the problem, whole if it is short enough.
#include "ir/simd.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

/// Few enough that a row's values stay in the first-level cache between stages.
constexpr int64_t most_lanes = 2048;

Value reduce_row(Reducer reducer, const Value& value, int width) {
  using ir::Op;
  const bool logical = value.dtype() == DType::boolean;
  if (reducer == Reducer::sum) return reduce_lanes(value, logical ? Op::max : Op::add, width);
  if (reducer == Reducer::product) return reduce_lanes(value, logical ? Op::min : Op::multiply, width);
  return reduce_lanes(value, reducer == Reducer::min ? Op::min : Op::max, width);
}

void trace(const Builder& k, const ReduceProblem& problem, int width, const Index& steps) {
  const int rows = k.workgroup_size() / width;
  const Index row = k.workgroup_index() * rows + k.local_index() / width;
  const Index lane = k.local_index() % width;
  const Condition has_row = is_multiple(problem.rows, rows) || row < problem.rows;
  const auto has_column = [&](const Index& column) {
    return steps * width == problem.columns || column < problem.columns;
  };

  std::vector<Value> results;
  for (const ReduceProblem::Stage& stage : problem.stages) {
    const Value neutral = identity(k, stage.reducer, stage.dtype);
    const Variable partial = k.variable(neutral);
    k.loop(steps, [&](const Index& step) {
      const Index column = step * width + lane;
      const Value value =
          select(has_column(column), stage.element(k, row, column, results, has_row && has_column(column)), neutral);
      partial.set(steps == 1 ? value : combine(stage.reducer, partial.get(), value));
    });
    results.push_back(reduce_row(stage.reducer, partial.get(), width));
  }
  if (problem.store_row) problem.store_row(k, row, results, has_row);
  if (!problem.store_element) return;
  k.loop(steps, [&](const Index& step) {
    const Index column = step * width + lane;
    problem.store_element(k, row, column, results, has_row && has_column(column));
  });
}

std::vector<Config> configurations(const ReduceProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
  const int64_t columns = std::max<int64_t>(hints.bucket(problem.columns), 1);
  const int64_t rows_for_each_thread = std::max<int64_t>(hints.bucket(problem.rows) / capabilities.compute_units, 1);
  std::vector<Config> space;
  for (const int64_t width : {columns <= most_lanes ? columns : most_lanes / 2, int64_t{32}}) {
    const int64_t rows = std::clamp<int64_t>(most_lanes / round_up(width, 16), 1, rows_for_each_thread);
    space.push_back({{"width", static_cast<int>(width)}, {"rows", static_cast<int>(floor_power_of_two(rows))}});
  }
  return space;
}

void build_simd(Recipe& recipe, const ReduceProblem& problem, const Config& config) {
  const int width = config.at("width");
  const int rows = config.at("rows");
  const Index steps = recipe.hints().decide(problem.columns <= width) ? 1 : ceil_div(problem.columns, width);
  recipe.kernel("reduce", {ceil_div(problem.rows, rows), rows * width},
                [&](const Builder& k) { trace(k, problem, width, steps); });
}

}  // namespace

const Variant<ReduceProblem> simd_reduce{
    .name = "simd",
    .applies = [](const ReduceProblem&, const Capabilities& capabilities) -> Condition {
      return capabilities.simd_loops;
    },
    .preferred =
        [](const ReduceProblem& problem, const Capabilities&) {
          return problem.columns > 8 && (problem.columns_adjacent || problem.rows < 8);
        },
    .configurations = configurations,
    .build = build_simd,
};

}  // namespace treadle::kernels
