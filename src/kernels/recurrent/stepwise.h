#pragma once

#include "kernels/recurrent/unit.h"

namespace treadle::kernels {

/// A layer that takes launches for each round of each step. Its states lie in global memory between them.
class StepwiseLayer {
 public:
  /// Adds the passes of a round. The operand is [directions, batch, hidden], in rows padded with zeros to 16 bytes.
  using AddRound = FunctionRef<void(const Index& step, const Cell::Round& round, const Strided& operand)>;

  StepwiseLayer(Recipe& recipe, const RecurrentProblem& problem, DType operand_dtype);

  void build(AddRound add_round) const;
  /// The same, where `add_steps` adds the passes of all the steps.
  void build_around(FunctionRef<void()> add_steps) const;
  Strided operand_of(const Index& step, const Cell::Round& round) const;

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
  void for_each_unit(std::string_view name, const Index& width,
                     FunctionRef<void(const Builder&, const Unit&)> visit) const;
  CellState load_state(const Builder& k, const UnitPlace& place) const;
  void store_state(const Builder& k, const UnitPlace& place, const CellState& state) const;

  Recipe& recipe_;
  const RecurrentProblem& problem_;
  Index width_;
  Index halves_;      ///< A round reads one half of the operands and writes the other, unless it is the only round.
  Strided operands_;  ///< [halves, directions, batch, width]
  Strided states_;    ///< [hidden state and memory, directions, batch, hidden]
};

}  // namespace treadle::kernels
