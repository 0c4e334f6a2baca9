// For a few long rows: each stage reduces pieces of the rows side by side, and then the pieces' results.
#include "kernels/pointwise/pointwise.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

using Results = ReduceProblem::Results;

std::vector<Value> load_results(const Builder& k, const std::vector<Memory>& finished, const Index& row,
                                const Condition& guard) {
  std::vector<Value> results;
  for (const Memory& memory : finished) results.push_back(memory.in(k).load(row, guard));
  return results;
}

void reduce_part(Recipe& recipe, const ReduceProblem& problem) {
  const bool by_lanes = recipe.capabilities().simd_loops && problem.columns_adjacent;
  build_best(recipe, "reduce_part", problem, {by_lanes ? &simd_reduce : &team_reduce});
}

/// Reduces into a new buffer, with one element a row.
Memory reduce_into_scratch(Recipe& recipe, ReduceProblem problem) {
  Memory results = recipe.scratch(problem.stages[0].dtype, problem.rows);
  problem.store_row = [&](const Builder& k, const Index& row, Results values, const Condition& guard) {
    results.in(k).store(row, values[0], guard);
  };
  reduce_part(recipe, problem);
  return results;
}

/// Reduces the pieces of the next stage, and gives the problem that joins them.
ReduceProblem reduce_pieces(Recipe& recipe, const ReduceProblem& whole, const std::vector<Memory>& finished,
                            int piece_length) {
  const ReduceProblem::Stage& stage = whole.stages[finished.size()];
  const Index pieces = ceil_div(whole.columns, piece_length);
  const bool adjacent = whole.columns_adjacent;
  const auto of_piece = [&](const Builder& k, const Index& part, const Index& offset, Results, const Condition& guard) {
    const Index row = adjacent ? part / pieces : part % whole.rows;
    const Index column = (adjacent ? part % pieces : part / whole.rows) * piece_length + offset;
    // In an exported shader the first test is of constants, which lets its compiler drop the second.
    const Condition exists = guard && (equal(whole.columns % piece_length, 0) || column < whole.columns);
    return select(exists, stage.element(k, row, column, load_results(k, finished, row, guard), exists),
                  identity(k, stage.reducer, stage.dtype));
  };
  const Memory partials = reduce_into_scratch(
      recipe,
      {whole.rows * pieces, piece_length, adjacent, whole.memory_dtype, {{stage.reducer, stage.dtype, of_piece}}});
  const auto of_row = [=, rows = whole.rows](const Builder& k, const Index& row, const Index& piece, Results,
                                             const Condition& guard) {
    return partials.in(k).load(adjacent ? row * pieces + piece : piece * rows + row, guard);
  };
  return {whole.rows, pieces, adjacent, stage.dtype, {{stage.reducer, stage.dtype, of_row}}};
}

void build_split(Recipe& recipe, const ReduceProblem& problem, const Config& config) {
  std::vector<Memory> finished;
  while (finished.size() + 1 < problem.stages.size())
    finished.push_back(reduce_into_scratch(recipe, reduce_pieces(recipe, problem, finished, config.at("piece"))));

  ReduceProblem last = reduce_pieces(recipe, problem, finished, config.at("piece"));
  if (!problem.store_element) {
    last.store_row = [&](const Builder& k, const Index& row, Results values, const Condition& guard) {
      std::vector<Value> results = load_results(k, finished, row, guard);
      results.push_back(values[0]);
      problem.store_row(k, row, results, guard);
    };
    return reduce_part(recipe, last);
  }
  finished.push_back(reduce_into_scratch(recipe, last));
  if (problem.store_row) {
    for_each_element(recipe, "reduce_rows", {problem.rows}, {0}, problem.memory_dtype,
                     [&](const Builder& k, const Coordinates& at) {
                       problem.store_row(k, at[0], load_results(k, finished, at[0], true), true);
                     });
  }
  const AxisOrder order = problem.columns_adjacent ? AxisOrder{0, 1} : AxisOrder{1, 0};
  for_each_element(recipe, "reduce_elements", {problem.rows, problem.columns}, order, problem.memory_dtype,
                   [&](const Builder& k, const Coordinates& at) {
                     problem.store_element(k, at[0], at[1], load_results(k, finished, at[0], true), true);
                   });
}

}  // namespace

const Variant<ReduceProblem> split_reduce{
    .name = "split",
    .applies = [](const ReduceProblem& problem, const Capabilities&) { return problem.columns > 0; },
    .preferred =
        [](const ReduceProblem& problem, const Capabilities& capabilities) {
          if (problem.columns_adjacent) return problem.columns > 65536 && problem.rows < capabilities.compute_units;
          return problem.columns > 4096 && problem.rows < capabilities.compute_units * 16;
        },
    .configurations = [](const ReduceProblem& problem, const Capabilities&, sym::Hints&) -> std::vector<Config> {
      return {{{"piece", problem.columns_adjacent ? 8192 : 512}}, {{"piece", 64}}};
    },
    .build = build_split,
};

}  // namespace treadle::kernels
