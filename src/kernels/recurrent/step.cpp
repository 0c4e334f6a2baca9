// A launch for each round, in which teams stream the weights and then run the cell. It runs anywhere.
#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/recurrent/stepwise.h"
#include "kernels/recurrent/team_product.h"

namespace treadle::kernels {
namespace {

constexpr int invocations = 128;

std::vector<Config> configurations(const RecurrentProblem& problem, const Capabilities& capabilities, sym::Hints&) {
  const int widest = capabilities.subgroup_width >= 16 ? capabilities.subgroup_width : 32;
  const int64_t runs = ceil_div(problem.hidden, run_length(problem));
  const int lanes = capabilities.simd_loops ? 1 : static_cast<int>(std::min<int64_t>(ceil_power_of_two(runs), widest));
  const auto rows = static_cast<int>(std::min<int64_t>(ceil_power_of_two(problem.usual_batch), 8));
  // With many rows, reading them costs more than reading the weights, so two units share it.
  const int units = rows >= 8 ? 2 : 1;
  std::vector<Config> space;
  for (TeamShape shape : {TeamShape{lanes, units, rows}, {lanes, 3 - units, rows}, {std::min(lanes, 2), 1, 2}}) {
    while (team_sum_bytes(problem, capabilities, shape, invocations) > capabilities.max_shared_bytes) shape.rows /= 2;
    space.push_back({{"lanes", shape.lanes}, {"units", shape.units}, {"rows", shape.rows}});
  }
  return space;
}

void build_step(Recipe& recipe, const RecurrentProblem& problem, const Config& config) {
  const TeamShape shape{config.at("lanes"), config.at("units"), config.at("rows")};
  require(shape.is_valid(invocations), "expected powers of two, with at most {} lanes, got {}", invocations,
          runtime::describe(config));
  const int slice = invocations / shape.lanes * shape.units;
  const Shape tiles{problem.directions(), ceil_div(problem.hidden, slice), ceil_div(problem.batch, shape.rows)};
  const Strided weights = arranged(recipe, problem.weights, {0, 1, 2}, run_length(problem));
  const StepwiseLayer layer(recipe, problem, problem.compute_dtype());
  layer.build([&](const Index& step, const Cell::Round& round, const Strided& operand) {
    recipe.kernel("recurrent_step", {sym::product(tiles), invocations}, [&](const Builder& k) {
      const Coordinates at = sym::unflatten(k.workgroup_index(), tiles);
      const RecurrentTile tile{at[0], at[1] * slice};
      const Index first_row = at[2] * shape.rows;
      const TeamProduct product(k, problem, weights, shape, tile);
      const OperandRows rows{operand.memory.in(k), operand.index({tile.direction, first_row, 0}),
                             static_cast<int>(sym::constant_of(operand.strides[1])), problem.batch - first_row};
      const auto sums = product.multiply(round, rows);
      const auto shares = product.shares();
      for (size_t i = 0; i < shares.size(); ++i)
        layer.finish_round(k, unit_of(k, problem, tile, first_row, shares[i]), step, round, sums[i]);
    });
  });
}

}  // namespace

const Variant<RecurrentProblem> step_recurrent{
    .name = "step",
    .applies = [](const RecurrentProblem&, const Capabilities&) -> Condition { return true; },
    .configurations = configurations,
    .build = build_step,
};

}  // namespace treadle::kernels
