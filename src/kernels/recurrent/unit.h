#pragma once

#include "kernels/recurrent/recurrent.h"

namespace treadle::kernels {

struct UnitPlace {
  Index direction;
  Index row;  ///< In the batch.
  Index unit;
  Condition exists = true;  ///< Tiles overhang the batch and the hidden size.
  Condition writes = true;  ///< Where several invocations compute a unit, this holds in one.
};

/// One hidden unit of one sequence, as an invocation sees it: what it reads and writes, and when.
/// Steps count in the order that they are taken, whatever the direction.
class Unit {
 public:
  Unit(const Builder& k, const RecurrentProblem& problem, UnitPlace place);

  const UnitPlace& place() const { return place_; }

  CellState initial_state() const;
  /// For each gate, in the type that it is stored in, so that nothing waits for the load until it is used.
  std::vector<Value> load_projected(const Index& step) const;
  /// As `Cell::advance`. Past the sequence's end the state stays, and the result is zero.
  Value advance(const Index& step, const Cell::Round& round, std::vector<Value> projected, std::vector<Value> products,
                CellState& state) const;

  void store_output(const Index& step, const Value& hidden) const;
  void store_final(const CellState& state) const;

 private:
  Condition is_running(const Index& step) const { return place_.exists && step < length_; }
  Index time_of(const Index& step) const;

  const Builder* k_;
  const RecurrentProblem* problem_;
  UnitPlace place_;
  Index length_;
  std::vector<Value> parameters_;
};

}  // namespace treadle::kernels
