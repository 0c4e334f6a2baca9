// For devices with SIMD loops: a workgroup's rows are sequences and its columns are units, with an `ir::dot` for each
// gate. It either keeps whole sequences through all their steps, or shares each step with the other threads.
#include "ir/simd.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/gemm/simd.h"
#include "kernels/recurrent/stepwise.h"

namespace treadle::kernels {
namespace {

/// A cell keeps about eight values a lane, which should stay near the first-level cache.
constexpr int most_lanes = 2048;

/// Each gate of each direction is a matrix of the batch.
gemm::Panels pack_weights(Recipe& recipe, const RecurrentProblem& problem, int width) {
  const int gates = problem.cell.gates();
  return gemm::pack_panels(
      recipe, {problem.most_directions() * gates, problem.batch, problem.most_hidden(), problem.most_hidden()}, width,
      [&](const Builder& k, const Index& matrix, const Index& unit, const Index& depth, const Condition& guard) {
        return problem.weights.load(k, {matrix / gates, matrix % gates * problem.most_hidden() + unit, depth}, guard);
      });
}

/// The recurrent products of a workgroup's units.
class GateProducts {
 public:
  static Shape tiles(const RecurrentProblem& problem, int rows, int width) {
    return {problem.most_directions(), ceil_div(problem.most_hidden(), width), ceil_div(problem.batch, rows)};
  }

  GateProducts(const Builder& k, const RecurrentProblem& problem, const gemm::Panels& weights, int width)
      : k_(k), problem_(problem), weights_(weights), width_(width) {
    const int rows = k.workgroup_size() / width;
    const Coordinates tile = sym::unflatten(k.workgroup_index(), tiles(problem, rows, width));
    panel_ = tile[1];
    place_ = {tile[0], tile[2] * rows + k.local_index() / width, panel_ * width + k.local_index() % width};
    has_row_ = gemm::in_tiled_range(place_.row, problem.batch, rows);
    place_.exists = has_row_ && gemm::in_tiled_range(place_.unit, problem.most_hidden(), width);
  }

  const UnitPlace& place() const { return place_; }

  std::vector<Value> multiply(const Cell::Round& round, const ir::StridedRead& operand) const {
    std::vector<Value> products(round.gates);
    for (int i = 0; i < round.gates; ++i) {
      const Index start = weights_.start(place_.direction * problem_.cell.gates() + round.first_gate + i, panel_);
      products[i] =
          ir::dot(0, problem_.hidden, operand, has_row_, {weights_.memory.in(k_), start, weights_.step}, width_);
    }
    return products;
  }

 private:
  const Builder& k_;
  const RecurrentProblem& problem_;
  const gemm::Panels& weights_;
  int width_;
  Index panel_;
  UnitPlace place_;
  Condition has_row_ = true;
};

void build_steps(Recipe& recipe, const RecurrentProblem& problem, const Config& config) {
  const int rows = config.at("rows");
  const int width = config.at("units");
  const gemm::Panels weights = pack_weights(recipe, problem, width);
  const StepwiseLayer layer(recipe, problem, DType::f32);
  layer.build([&](const Index& step, const Cell::Round& round, const Strided& operand) {
    recipe.kernel("recurrent_step", {sym::product(GateProducts::tiles(problem, rows, width)), rows * width},
                  [&](const Builder& k) {
                    const GateProducts products(k, problem, weights, width);
                    const UnitPlace& place = products.place();
                    const ir::StridedRead row{operand.memory.in(k), operand.index({place.direction, place.row, 0})};
                    std::vector<Value> sums = products.multiply(round, row);
                    layer.finish_round(k, layer.begin_round(k, Unit(k, problem, place), step), step, round,
                                       std::move(sums));
                  });
  });
}

void trace_sequences(const Builder& k, const RecurrentProblem& problem, const gemm::Panels& weights, int width) {
  const GateProducts products(k, problem, weights, width);
  const Unit unit(k, problem, products.place());
  const Buffer operand = k.shared(DType::f32, k.workgroup_size());
  const CellState initial = unit.initial_state();
  const Variable hidden = k.variable(initial.hidden);
  const Variable memory = k.variable(initial.memory);
  const Variable multiplied = k.variable(initial.hidden);
  k.loop(problem.steps, [&](const Index& step) {
    CellState state{hidden.get(), memory.get()};
    for (const Cell::Round& round : problem.cell.rounds()) {
      operand.store(k.local_index(), multiplied.get());
      k.barrier();
      const std::vector<Value> sums = products.multiply(round, {operand, k.local_index() / width * width});
      k.barrier();
      multiplied.set(unit.advance(step, round, unit.load_projected(step), sums, state));
    }
    unit.store_output(step, multiplied.get());
    hidden.set(state.hidden);
    memory.set(state.memory);
  });
  unit.store_final({hidden.get(), memory.get()});
}

void build_sequences(Recipe& recipe, const RecurrentProblem& problem, const Config& config) {
  const int rows = config.at("rows");
  const auto width = static_cast<int>(round_up(problem.most_hidden(), 16));
  const gemm::Panels weights = pack_weights(recipe, problem, width);
  recipe.kernel("recurrent", {sym::product(GateProducts::tiles(problem, rows, width)), rows * width},
                [&](const Builder& k) { trace_sequences(k, problem, weights, width); });
}

/// The rows of a tile that leave at least `tiles` of them, if the batch allows.
int rows_for(const RecurrentProblem& problem, int64_t width, int64_t tiles) {
  return static_cast<int>(
      ceil_div(problem.usual_batch, std::max(tiles, ceil_div(problem.usual_batch, most_lanes / width))));
}

std::vector<Config> step_configurations(const RecurrentProblem& problem, const Capabilities& capabilities,
                                        sym::Hints&) {
  const auto tiles_across = [&](int width) {
    return problem.most_directions() * ceil_div(problem.most_hidden(), width);
  };
  const bool is_wide =
      tiles_across(64) * ceil_div(problem.usual_batch, 4) >= capabilities.compute_units && problem.most_hidden() > 32;
  std::vector<Config> space;
  for (const int width : {is_wide ? 64 : 32, is_wide ? 32 : 64, 16})
    space.push_back(
        {{"rows", rows_for(problem, width, capabilities.compute_units / tiles_across(width))}, {"units", width}});
  return space;
}

}  // namespace

const Variant<RecurrentProblem> simd_sequence_recurrent{
    .name = "simd_sequence",
    .applies = [](const RecurrentProblem& problem, const Capabilities& capabilities) -> Condition {
      return gemm::has_simd_product(problem.dtype(), capabilities) && problem.most_hidden() <= most_lanes;
    },
    .preferred = [](const RecurrentProblem& problem, const Capabilities& capabilities) -> Condition {
      // Threads take microseconds to meet, in which time one could have read this many weights from its own cache.
      constexpr int64_t few_weights = 1 << 16;
      const int64_t weights = int64_t{problem.cell.gates()} * problem.most_hidden() * problem.most_hidden();
      return weights <= few_weights ||
             (weights <= 4 * few_weights && problem.usual_batch >= 4 * capabilities.compute_units);
    },
    .configurations = [](const RecurrentProblem& problem, const Capabilities& capabilities,
                         sym::Hints&) -> std::vector<Config> {
      const int64_t width = round_up(problem.most_hidden(), 16);
      return {{{"rows", rows_for(problem, width, capabilities.compute_units / problem.most_directions())}},
              {{"rows", 3}}};
    },
    .build = build_sequences,
};

const Variant<RecurrentProblem> simd_step_recurrent{
    .name = "simd_step",
    .applies = [](const RecurrentProblem& problem, const Capabilities& capabilities) -> Condition {
      return gemm::has_simd_product(problem.dtype(), capabilities);
    },
    .configurations = step_configurations,
    .build = build_steps,
};

}  // namespace treadle::kernels
