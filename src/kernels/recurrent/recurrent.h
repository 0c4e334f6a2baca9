#pragma once

#include "kernels/family.h"
#include "kernels/recurrent/cell.h"

namespace treadle::kernels {

enum class Direction : uint8_t { forward, reverse, bidirectional };

/// The part of a recurrent layer that must go step by step. A sequence ends at its length, and in reverse starts there.
/// Its outputs are zero from there on, and so are its final states if the length is zero.
struct RecurrentProblem {
  Cell cell;
  Index directions = 1;
  Index forward_directions = 1;  ///< The first so many run forwards, and the others in reverse.
  Index steps;
  Index batch;
  Index hidden;

  Input projected;                      ///< [steps, batch, directions * gates * hidden]; see `CellInputs`.
  Input weights;                        ///< [directions, gates * hidden, hidden]
  std::optional<Input> parameters;      ///< [directions, n * hidden]; see `CellInputs`.
  std::optional<Input> lengths;         ///< [batch], of i32. They are clamped to the steps.
  std::optional<Input> initial_hidden;  ///< [directions, batch, hidden], as are all the states.
  std::optional<Input> initial_memory;

  Output sequence;  ///< [steps, directions, batch, hidden]
  Output final_hidden;
  Output final_memory{.wanted = false};

  Condition initial_is_zero = false;  ///< Where initial states that are given are known to be zero.

  int64_t usual_batch = 0;  ///< For heuristics. If it is 0, `recurrent` sets it to the batch's bucket.

  /// What schedules plan for: the size itself, or a symbol's upper bound.
  int most_directions() const;
  int most_hidden() const;
  DType dtype() const { return weights.dtype; }
  DType compute_dtype() const { return compute_type(weights.dtype); }
};

/// Variants see a problem whose inputs are all strided.
void recurrent(Recipe& recipe, RecurrentProblem problem);

extern const Variant<RecurrentProblem> simd_sequence_recurrent;
extern const Variant<RecurrentProblem> simd_step_recurrent;
extern const Variant<RecurrentProblem> workgroup_recurrent;
extern const Variant<RecurrentProblem> cluster_recurrent;
extern const Variant<RecurrentProblem> cluster_mma_recurrent;
extern const Variant<RecurrentProblem> grid_recurrent;
extern const Variant<RecurrentProblem> grid_mma_recurrent;
extern const Variant<RecurrentProblem> step_matmul_recurrent;
extern const Variant<RecurrentProblem> sweep_recurrent;
extern const Variant<RecurrentProblem> step_recurrent;

}  // namespace treadle::kernels
