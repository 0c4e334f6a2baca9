#include "kernels/recurrent/recurrent.h"

#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {

int RecurrentProblem::most_directions() const { return static_cast<int>(range_of(directions).max); }

int RecurrentProblem::most_hidden() const {
  constexpr int64_t beyond_any_memory = 1 << 20;
  return static_cast<int>(std::min(range_of(hidden).max, beyond_any_memory));
}

void recurrent(Recipe& recipe, RecurrentProblem problem) {
  if (problem.hidden == 0 || problem.batch == 0) return;
  if (problem.usual_batch == 0) problem.usual_batch = std::max<int64_t>(recipe.hints().bucket(problem.batch), 1);
  // Nothing should be computed again in each step, and one buffer an input keeps a kernel's buffers countable.
  problem.projected = stored(recipe, problem.projected);
  problem.weights = stored(recipe, problem.weights);
  for (auto* input : {&problem.parameters, &problem.lengths, &problem.initial_hidden, &problem.initial_memory}) {
    if (*input) *input = stored(recipe, **input);
  }
  const runtime::ProblemKey key{std::string(short_name(problem.dtype())),
                                {{"gates", problem.cell.gates()},
                                 {"rounds", problem.cell.rounds().size()},
                                 {"directions", problem.weights.shape[0]},
                                 {"steps", problem.steps},
                                 {"batch", problem.batch},
                                 {"hidden", problem.hidden}}};
  build_best(
      recipe, "recurrent", problem,
      {&simd_sequence_recurrent, &simd_step_recurrent, &workgroup_recurrent, &cluster_recurrent, &cluster_mma_recurrent,
       &grid_recurrent, &grid_mma_recurrent, &step_matmul_recurrent, &sweep_recurrent, &step_recurrent},
      key);
}

}  // namespace treadle::kernels
