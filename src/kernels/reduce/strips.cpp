// For one reduction across memory, such as the gradient of a bias. An invocation takes neighbouring rows, so that its
// loads are vectors, and a workgroup takes a piece of a strip of rows. A second kernel joins the pieces.
#include "kernels/reduce/strips.h"

#include <algorithm>

#include "base/math.h"

namespace treadle::kernels {
namespace {

struct Strip {
  static constexpr int invocations = 256;
  static constexpr int loads_in_flight = 4;

  int run;     ///< The rows of an invocation.
  int across;  ///< The invocations that take one column.

  Strip(const ReduceProblem& problem, const Capabilities& capabilities)
      : run(std::clamp(capabilities.max_vector_bytes * 8 / bit_width(problem.memory_dtype), 1, 8)) {
    while (!is_multiple(problem.rows, run)) run /= 2;
    const int64_t runs = problem.rows.constant().value_or(invocations) / run;
    across = static_cast<int>(std::clamp<int64_t>(ceil_power_of_two(std::max<int64_t>(runs, 1)), 4, 16));
  }

  int rows() const { return across * run; }
  int down() const { return invocations / across; }
  int columns_a_turn() const { return down() * loads_in_flight; }
};

void reduce_piece(const Builder& k, const ReduceProblem& problem, const Strip& strip, int turns, const Memory& pieces) {
  const ReduceProblem::Stage& stage = problem.stages[0];
  const Index me = k.local_index();
  const Index strips = ceil_div(problem.rows, strip.rows());
  const Index piece = k.workgroup_index() / strips;
  const Index first_row = k.workgroup_index() % strips * strip.rows();
  const auto has_row = [&](const Index& row) { return is_multiple(problem.rows, strip.rows()) || row < problem.rows; };
  const Index own_row = first_row + me % strip.across * strip.run;

  const Value neutral = identity(k, stage.reducer, stage.dtype);
  std::vector<Variable> totals(strip.run);
  for (Variable& total : totals) total = k.variable(neutral);
  k.loop(turns, [&](const Index& turn) {
    for (int load = 0; load < Strip::loads_in_flight; ++load) {
      const Index column = (piece * turns + turn) * strip.columns_a_turn() + load * strip.down() + me / strip.across;
      const Condition exists = has_row(own_row) && (is_multiple(problem.columns, turns * strip.columns_a_turn()) ||
                                                    column < problem.columns);
      for (int i = 0; i < strip.run; ++i) {
        const Value element = select(exists, stage.element(k, own_row + i, column, {}, exists), neutral);
        totals[i].set(combine(stage.reducer, totals[i].get(), element));
      }
    }
  });

  const Buffer joined = k.shared(stage.dtype, Strip::invocations * strip.run);
  for (int i = 0; i < strip.run; ++i) joined.store(me * strip.run + i, totals[i].get());
  k.barrier();
  k.when(me < strip.rows() && has_row(first_row + me), [&] {
    Value total = joined.load(me);
    for (int i = 1; i < strip.down(); ++i) total = combine(stage.reducer, total, joined.load(i * strip.rows() + me));
    pieces.in(k).store(piece * problem.rows + first_row + me, total);
  });
}

void build_strips(Recipe& recipe, const ReduceProblem& problem, const Config& config) {
  const Strip strip(problem, recipe.capabilities());
  const int turns = config.at("turns");
  const Index count = ceil_div(problem.columns, turns * strip.columns_a_turn());
  const ReduceProblem::Stage& stage = problem.stages[0];
  const Memory pieces = recipe.scratch(stage.dtype, count * problem.rows);
  recipe.kernel("reduce_strips", {count * ceil_div(problem.rows, strip.rows()), Strip::invocations},
                [&](const Builder& k) { reduce_piece(k, problem, strip, turns, pieces); });
  const auto of_piece = [&](const Builder& k, const Index& row, const Index& piece, ReduceProblem::Results,
                            const Condition& guard) { return pieces.in(k).load(piece * problem.rows + row, guard); };
  const ReduceProblem joining{problem.rows,     count, false, stage.dtype, {{stage.reducer, stage.dtype, of_piece}},
                              problem.store_row};
  build_best(recipe, "reduce_part", joining, {&team_reduce});
}

std::vector<Config> strip_configurations(const ReduceProblem& problem, const Capabilities& capabilities,
                                         sym::Hints& hints) {
  const Strip strip(problem, capabilities);
  const int64_t all_turns = ceil_div(hints.bucket(problem.rows), strip.rows()) *
                            ceil_div(hints.bucket(problem.columns), strip.columns_a_turn());
  const int64_t filling = ceil_div(all_turns, int64_t{capabilities.compute_units} * 8);
  const auto turns = static_cast<int>(ceil_power_of_two(std::clamp<int64_t>(filling, 1, 1024)));
  return {{{"turns", turns}}, {{"turns", 2 * turns}}};
}

}  // namespace

const Variant<ReduceProblem> strips_reduce{
    .name = "strips",
    .applies =
        [](const ReduceProblem& problem, const Capabilities& capabilities) {
          const bool is_one_sum_a_row = problem.stages.size() == 1 && !problem.store_element;
          return is_one_sum_a_row && !problem.columns_adjacent && problem.stages[0].dtype != DType::boolean &&
                 !capabilities.simd_loops && capabilities.max_workgroup_size >= Strip::invocations &&
                 problem.columns > 0;
        },
    .preferred =
        [](const ReduceProblem& problem, const Capabilities& capabilities) {
          return problem.columns >= 1024 && problem.rows >= 32 && problem.rows * problem.columns >= 1 << 20 &&
                 problem.rows < capabilities.compute_units * 1024;
        },
    .configurations = strip_configurations,
    .build = build_strips,
};

}  // namespace treadle::kernels
