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
  const int64_t runs = ceil_div(problem.most_hidden(), run_length(problem));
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

class StreamedLayer {
 public:
  StreamedLayer(Recipe& recipe, const RecurrentProblem& problem, const Config& config)
      : recipe_(recipe),
        problem_(problem),
        shape_{config.at("lanes"), config.at("units"), config.at("rows")},
        weights_(arranged(recipe, problem.weights, {0, 1, 2}, run_length(problem))),
        layer_(recipe, problem, problem.compute_dtype(), true) {
    require(shape_.is_valid(invocations), "expected powers of two, with at most {} lanes, got {}", invocations,
            runtime::describe(config));
    tiles_ = {problem.directions, ceil_div(problem.hidden, slice()), ceil_div(problem.batch, shape_.rows)};
  }

  void build_steps() const {
    layer_.build([&](const Index& step, const Cell::Round& round, const Strided&) {
      recipe_.kernel("recurrent_step", {sym::product(tiles_), invocations},
                     [&](const Builder& k) { run_tile(k, sym::unflatten(k.workgroup_index(), tiles_), step, round); });
    });
  }

  void build_sweep() const {
    layer_.build_around([&] {
      recipe_.kernel("recurrent_sweep", {tiles_[0] * tiles_[2], invocations}, [&](const Builder& k) {
        k.loop(problem_.steps, [&](const Index& step) {
          k.loop(tiles_[1], [&](const Index& slice) {
            const Index group = k.workgroup_index();
            run_tile(k, {group % tiles_[0], slice, group / tiles_[0]}, step, problem_.cell.rounds().front());
            k.barrier();
          });
        });
      });
    });
  }

 private:
  int slice() const { return invocations / shape_.lanes * shape_.units; }

  void run_tile(const Builder& k, const Coordinates& at, const Index& step, const Cell::Round& round) const {
    const RecurrentTile tile{at[0], at[1] * slice()};
    const Index first_row = at[2] * shape_.rows;
    const TeamProduct product(k, problem_, weights_, shape_, tile);
    const Strided operand = layer_.operand_of(step, round);
    std::vector<StepwiseLayer::Begun> units;
    for (const RecurrentProduct::Share& share : product.shares())
      units.push_back(layer_.begin_round(k, unit_of(k, problem_, tile, first_row, share), step));
    std::vector<Variable> sums(units.size() * round.gates);
    for (Variable& sum : sums) sum = k.variable(k.value(problem_.compute_dtype(), 0));
    k.when(layer_.has_operand(step), [&] {
      const auto totals = product.multiply(round, {operand.memory.in(k), operand.index({tile.direction, first_row, 0}),
                                                   operand.strides[1], problem_.batch - first_row});
      for (size_t i = 0; i < sums.size(); ++i) sums[i].set(totals[i / round.gates][i % round.gates]);
    });
    for (size_t i = 0; i < units.size(); ++i) {
      std::vector<Value> own;
      for (int gate = 0; gate < round.gates; ++gate) own.push_back(sums[i * round.gates + gate].get());
      layer_.finish_round(k, units[i], step, round, std::move(own));
    }
  }

  Recipe& recipe_;
  const RecurrentProblem& problem_;
  TeamShape shape_;
  Strided weights_;
  StepwiseLayer layer_;
  Shape tiles_;  ///< Directions, slices of the units, and tiles of the batch.
};

}  // namespace

/// For where launches are limited, as in a kernel package: a workgroup takes all of a tile's slices, step after step.
const Variant<RecurrentProblem> sweep_recurrent{
    .name = "sweep",
    .applies = [](const RecurrentProblem& problem, const Capabilities& capabilities) -> Condition {
      return problem.cell.rounds().size() == 1 && !capabilities.simd_loops;
    },
    .preferred = [](const RecurrentProblem&, const Capabilities&) -> Condition { return false; },
    .configurations = configurations,
    .build = [](Recipe& recipe, const RecurrentProblem& problem,
                const Config& config) { StreamedLayer(recipe, problem, config).build_sweep(); },
};

const Variant<RecurrentProblem> step_recurrent{
    .name = "step",
    .applies = [](const RecurrentProblem&, const Capabilities&) -> Condition { return true; },
    .configurations = configurations,
    .build = [](Recipe& recipe, const RecurrentProblem& problem,
                const Config& config) { StreamedLayer(recipe, problem, config).build_steps(); },
};

}  // namespace treadle::kernels
