#pragma once

#include "kernels/recurrent/product.h"

namespace treadle::kernels {

/// A team of `lanes` invocations multiplies the weights of `units` units by `rows` sequences; all are powers of two.
/// Each lane takes every `lanes`th run of columns.
struct TeamShape {
  int lanes = 1;
  int units = 1;
  int rows = 1;
  int register_runs = 0;  ///< A lane keeps its first runs of weights in registers,
  int shared_runs = 0;    ///< the next in shared memory, and reads the rest again in every step.

  bool is_valid(int invocations) const;
};

/// The neighbouring columns that a lane takes at once.
int run_length(const RecurrentProblem& problem);

/// The shared memory in which teams add up their sums, where they cannot shuffle.
int64_t team_sum_bytes(const RecurrentProblem& problem, const Capabilities& capabilities, const TeamShape& shape,
                       int invocations);

/// The product by fused multiply-adds.
class TeamProduct final : public RecurrentProduct {
 public:
  /// The rows of `weights` are padded to whole runs. This loads those that stay on chip.
  TeamProduct(const Builder& k, const RecurrentProblem& problem, Strided weights, const TeamShape& shape,
              RecurrentTile tile);

  std::vector<Share> shares() const override;
  Sums multiply(const Cell::Round& round, const OperandRows& operand) const override;
  std::vector<Packet> pack(const std::vector<Value>& values, bool gather) const override;

 private:
  /// Gives element `element` of a run of weights.
  using WeightSource = FunctionRef<Value(const Index& run, int gate, int unit, int element)>;
  class Accumulators;

  int cells() const { return shape_.units * shape_.rows; }
  int cells_per_lane() const { return std::max(cells() / shape_.lanes, 1); }
  int holders() const { return std::max(shape_.lanes / cells(), 1); }
  Index column_of(const Index& run) const { return (run * shape_.lanes + lane_) * run_; }
  int position_of(int gate, int unit, int element) const { return (gate * shape_.units + unit) * run_ + element; }
  Index shared_index(const Index& run, int gate, int unit, int element) const;
  Condition has_run(const Index& run, const Index& length) const;
  Value load_weight(const Index& run, int gate, int unit, int element) const;

  void for_each_weight(FunctionRef<void(int gate, int unit, int element)> visit) const;
  void add_run(Accumulators& sums, const OperandRows& operand, const Index& run, WeightSource weight) const;
  void add_runs(Accumulators& sums, const OperandRows& operand, int first, const Index& count,
                WeightSource weight) const;
  Sums sum_by_shuffles(Sums sums) const;
  Sums sum_through_shared(const Sums& sums) const;
  Packet gathered(const Value& value) const;

  const Builder& k_;
  const RecurrentProblem& problem_;
  Strided weights_;
  TeamShape shape_;
  RecurrentTile tile_;
  int run_;
  Index lane_;
  Index first_unit_;  ///< Of the team, within the tile.
  std::vector<std::vector<Value>> in_registers_;
  Buffer in_shared_;
  Buffer partial_sums_;
};

}  // namespace treadle::kernels
