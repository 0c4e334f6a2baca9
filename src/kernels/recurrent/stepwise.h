#pragma once

#include "kernels/recurrent/unit.h"

namespace treadle::kernels {

/// A layer that takes launches for each round of each step. Its states lie in global memory between them.
class StepwiseLayer {
 public:
  /// Adds the passes of a round. The operand is [directions, batch, hidden], in rows padded with zeros to 16 bytes.
  using AddRound = FunctionRef<void(const Index& step, const Cell::Round& round, const Strided& operand)>;

  /// With `may_skip_start`, no launch writes initial states of zero, so rounds must not read them: see `has_operand`.
  StepwiseLayer(Recipe& recipe, const RecurrentProblem& problem, DType operand_dtype, bool may_skip_start = false);

  void build(AddRound add_round) const;
  /// The same, where `add_steps` adds the passes of all the steps.
  void build_around(FunctionRef<void()> add_steps) const;
  Strided operand_of(const Index& step, const Cell::Round& round) const;
  /// Elsewhere the operand is zero.
  Condition has_operand(const Index& step) const { return needs_start_ || step > 0; }

  /// What a unit's round reads besides its products. Loading it before those hides the wait.
  struct Begun {
    Unit unit;
    CellState state;
    std::vector<Value> projected;
  };
  Begun begin_round(const Builder& k, const Unit& unit, const Index& step) const;
  void finish_round(const Builder& k, Begun begun, const Index& step, const Cell::Round& round,
                    std::vector<Value> products) const;

 private:
  bool has_memory() const { return problem_.cell.kind == Cell::Kind::lstm || problem_.cell.rounds().size() > 1; }
  void for_each_unit(std::string_view name, const Index& directions, const Index& width,
                     FunctionRef<void(const Builder&, const Unit&)> visit) const;
  CellState load_state(const Builder& k, const UnitPlace& place, const Condition& was_written) const;
  void store_state(const Builder& k, const UnitPlace& place, const CellState& state) const;

  Recipe& recipe_;
  const RecurrentProblem& problem_;
  Index width_;
  Condition needs_start_;
  Index halves_;      ///< A round reads one half of the operands and writes the other, unless it is the only round.
  Strided operands_;  ///< [halves, directions, batch, width]
  Strided states_;    ///< [hidden state and memory, directions, batch, hidden]
};

}  // namespace treadle::kernels
