#pragma once

#include "graph/primitive.h"
#include "kernels/recurrent/recurrent.h"

namespace treadle::graph {

/// The inputs and results are those of a `kernels::RecurrentProblem`, in its order, without the absent ones.
struct Recurrent final : Scheduled {
  std::string_view name() const override;
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override;

  kernels::Cell cell;
  kernels::Direction direction = kernels::Direction::forward;
  bool batch_first = false;  ///< The results have the batch as their first axis.
  bool has_parameters = false;
  bool has_lengths = false;
  bool has_initial_hidden = false;
  bool has_initial_memory = false;
};

/// Its input, as i32. A length that is negative or more than `steps` is clamped and reported.
struct SequenceLength final : Pointwise {
  explicit SequenceLength(Expr steps) : steps(std::move(steps)) {}
  std::string_view name() const override { return "sequence_length"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  Expr steps;
};

}  // namespace treadle::graph
