#include "kernels/recurrent/team_product.h"

#include <algorithm>

#include "base/math.h"

namespace treadle::kernels {
namespace {

constexpr int longest_burst = 8;

}  // namespace

bool TeamShape::is_valid(int invocations) const {
  return is_power_of_two(lanes) && is_power_of_two(units) && is_power_of_two(rows) && invocations % lanes == 0;
}

int run_length(const RecurrentProblem& problem) { return 16 / byte_width(problem.compute_dtype()); }

int64_t team_sum_bytes(const RecurrentProblem& problem, const Capabilities& capabilities, const TeamShape& shape,
                       int invocations) {
  if (shape.lanes <= std::max(capabilities.subgroup_width, 1)) return 0;
  return byte_size(problem.compute_dtype(),
                   int64_t{problem.cell.gates()} * shape.units * shape.rows * (invocations + 1));
}

/// A lane's partial sums, by cell (row, then unit) and gate. A few sums are split, so that additions can overlap.
class TeamProduct::Accumulators {
 public:
  Accumulators(const Builder& k, DType dtype, int cells, const Cell::Round& round)
      : round_(round), cells_(cells), chains_(std::max(4 / (cells * round.gates), 1)) {
    for (int i = 0; i < cells * round.gates * chains_; ++i) partials_.push_back(k.variable(k.value(dtype, 0)));
  }

  const Cell::Round& round() const { return round_; }

  void add(int cell, int gate, int element, const Value& a, const Value& b) {
    const Variable& partial = partials_[(cell * round_.gates + gate) * chains_ + element % chains_];
    partial.set(fma(a, b, partial.get()));
  }

  Sums totals() const {
    Sums sums(cells_);
    for (int i = 0; i < cells_ * round_.gates; ++i) sums[i / round_.gates].push_back(total(i * chains_, chains_));
    return sums;
  }

 private:
  Value total(int first, int count) const {
    return count == 1 ? partials_[first].get() : total(first, count / 2) + total(first + count / 2, count / 2);
  }

  Cell::Round round_;
  int cells_;
  int chains_;
  std::vector<Variable> partials_;
};

TeamProduct::TeamProduct(const Builder& k, const RecurrentProblem& problem, Strided weights, const TeamShape& shape,
                         RecurrentTile tile)
    : k_(k),
      problem_(problem),
      weights_(std::move(weights)),
      shape_(shape),
      tile_(std::move(tile)),
      run_(run_length(problem)),
      lane_(k.local_index() % shape.lanes),
      first_unit_(k.local_index() / shape.lanes * shape.units),
      in_registers_(shape.register_runs) {
  if (shape.lanes > std::max(k.subgroup_width(), 1))
    partial_sums_ = k.shared(problem.compute_dtype(), problem.cell.gates() * cells() * (k.workgroup_size() + 1));
  if (shape.shared_runs > 0) {
    in_shared_ = k.shared(problem.dtype(), shared_index(shape.shared_runs, 0, 0, 0) - shared_index(0, 0, 0, 0));
    k.loop(shape.shared_runs, [&](const Index& run) {
      for_each_weight([&](int gate, int unit, int element) {
        in_shared_.store(shared_index(run, gate, unit, element),
                         load_weight(shape.register_runs + run, gate, unit, element));
      });
    });
  }
  for (int run = 0; run < shape.register_runs; ++run) {
    for_each_weight([&](int gate, int unit, int element) {
      in_registers_[run].push_back(widen(load_weight(run, gate, unit, element)));
    });
  }
}

void TeamProduct::for_each_weight(FunctionRef<void(int, int, int)> visit) const {
  for (int line = 0; line < problem_.cell.gates() * shape_.units; ++line) {
    for (int element = 0; element < run_; ++element) visit(line / shape_.units, line % shape_.units, element);
  }
}

Index TeamProduct::shared_index(const Index& run, int gate, int unit, int element) const {
  const Index line = (run * problem_.cell.gates() + gate) * shape_.units + unit;
  return (line * k_.workgroup_size() + k_.local_index()) * run_ + element;
}

/// An unknown length becomes a constant in an exported shader, whose compiler can then drop the test for whole runs.
Condition TeamProduct::has_run(const Index& run, const Index& length) const {
  const int width = shape_.lanes * run_;
  const Condition is_whole = equal(length % (longest_burst * width), 0) || run < length / width;
  return (!length.constant() && is_whole) || column_of(run) < length;
}

Value TeamProduct::load_weight(const Index& run, int gate, int unit, int element) const {
  const Index row = tile_.first_unit + first_unit_ + unit;
  const Index first = weights_.index({tile_.direction, gate * problem_.hidden + row, column_of(run)});
  return weights_.memory.in(k_).load(first + element, row < problem_.hidden && has_run(run, problem_.hidden));
}

std::vector<RecurrentProduct::Share> TeamProduct::shares() const {
  std::vector<Share> shares;
  for (int i = 0; i < cells_per_lane(); ++i) {
    const Index cell = lane_ / holders() * cells_per_lane() + i;
    shares.push_back({cell / shape_.units, first_unit_ + cell % shape_.units, true, equal(lane_ % holders(), 0)});
  }
  return shares;
}

void TeamProduct::add_run(Accumulators& sums, const OperandRows& operand, const Index& run, WeightSource weight) const {
  const Cell::Round& round = sums.round();
  std::vector<Value> weights;
  for (int line = 0; line < round.gates * shape_.units; ++line) {
    for (int element = 0; element < run_; ++element)
      weights.push_back(widen(weight(run, round.first_gate + line / shape_.units, line % shape_.units, element)));
  }
  for (int row = 0; row < shape_.rows; ++row) {
    const Index first = operand.offset + row * operand.stride + column_of(run);
    const Condition guard = row < operand.rows && has_run(run, operand.stride);
    for (int element = 0; element < run_; ++element) {
      const Value factor = operand.memory.load(first + element, guard);
      for (int gate = 0; gate < round.gates; ++gate) {
        for (int unit = 0; unit < shape_.units; ++unit)
          sums.add(row * shape_.units + unit, gate, element, weights[position_of(gate, unit, element)], factor);
      }
    }
  }
}

void TeamProduct::add_runs(Accumulators& sums, const OperandRows& operand, int first, const Index& count,
                           WeightSource weight) const {
  if ((count > 0).never()) return;
  // Several runs a turn keep enough loads in flight. Those past a symbolic hidden size are zero.
  const auto burst = static_cast<int>(
      std::clamp<int64_t>(longest_burst / (shape_.units * sums.round().gates), 1, range_of(count).max));
  const int64_t rest = count.constant().value_or(0) % burst;
  const Index turns = ceil_div(count - rest, burst);
  const auto take_turn = [&](const Index& turn) {
    for (int i = 0; i < burst; ++i) add_run(sums, operand, first + turn * burst + i, weight);
  };
  // An exported shader's compiler does not unroll, so its template writes a few turns out.
  const Condition is_written_out = !count.constant() && shape_.register_runs == 0 && turns <= 2;
  k_.when(is_written_out, [&] { k_.unrolled(turns, take_turn); }, [&] { k_.loop(turns, take_turn); });
  for (int64_t i = rest; i > 0; --i) add_run(sums, operand, first + count - i, weight);
}

RecurrentProduct::Sums TeamProduct::multiply(const Cell::Round& round, const OperandRows& operand) const {
  Accumulators sums(k_, problem_.compute_dtype(), cells(), round);
  for (int run = 0; run < shape_.register_runs; ++run) {
    k_.when(run * shape_.lanes * run_ < problem_.hidden, [&] {
      add_run(sums, operand, run, [&](const Index&, int gate, int unit, int element) {
        return in_registers_[run][position_of(gate, unit, element)];
      });
    });
  }
  add_runs(sums, operand, shape_.register_runs, shape_.shared_runs,
           [&](const Index& run, int gate, int unit, int element) {
             return in_shared_.load(shared_index(run - shape_.register_runs, gate, unit, element));
           });
  const int on_chip = shape_.register_runs + shape_.shared_runs;
  const Index runs = ceil_div(problem_.hidden, shape_.lanes * run_);
  add_runs(sums, operand, on_chip, runs - on_chip,
           [&](const Index& run, int gate, int unit, int element) { return load_weight(run, gate, unit, element); });
  return shape_.lanes <= std::max(k_.subgroup_width(), 1) ? sum_by_shuffles(sums.totals())
                                                          : sum_through_shared(sums.totals());
}

/// While a lane has several cells, it gives half to its partner and takes the other half of the partner's.
RecurrentProduct::Sums TeamProduct::sum_by_shuffles(Sums sums) const {
  for (int mask = shape_.lanes / 2; mask > 0; mask /= 2) {
    const Condition is_upper = equal(lane_ / mask % 2, 1);
    const size_t half = sums.size() / 2;
    for (size_t cell = 0; cell < sums.size() - half; ++cell) {
      for (size_t gate = 0; gate < sums[cell].size(); ++gate) {
        const Value lower = sums[cell][gate];
        const Value upper = sums[cell + half][gate];
        sums[cell][gate] = half == 0
                               ? lower + shuffle_xor(lower, mask)
                               : select(is_upper, upper, lower) + shuffle_xor(select(is_upper, lower, upper), mask);
      }
    }
    sums.resize(sums.size() - half);
  }
  return sums;
}

RecurrentProduct::Sums TeamProduct::sum_through_shared(const Sums& sums) const {
  const auto gates = static_cast<int>(sums[0].size());
  const auto line = [&](const Index& cell, int gate) { return (gate * cells() + cell) * (k_.workgroup_size() + 1); };
  for (int cell = 0; cell < cells(); ++cell) {
    for (int gate = 0; gate < gates; ++gate) partial_sums_.store(line(cell, gate) + k_.local_index(), sums[cell][gate]);
  }
  k_.barrier();
  Sums totals(cells_per_lane());
  for (int i = 0; i < cells_per_lane(); ++i) {
    for (int gate = 0; gate < gates; ++gate) {
      const Index first = line(lane_ / holders() * cells_per_lane() + i, gate) + k_.local_index() - lane_;
      Value total = partial_sums_.load(first);
      for (int lane = 1; lane < shape_.lanes; ++lane) total = total + partial_sums_.load(first + lane);
      totals[i].push_back(total);
    }
  }
  return totals;
}

/// The subgroup's cells, one a lane, as runs of neighbouring units.
Packet TeamProduct::gathered(const Value& value) const {
  const int units = k_.subgroup_width() / shape_.lanes * shape_.units;
  const int length = std::min(units, run_);
  const int holders = k_.subgroup_width() * length / (units * shape_.rows);
  const Index number = k_.lane_index() / holders;
  const Index row = number / (units / length);
  const Index unit = number % (units / length) * length;
  Packet packet{row, k_.subgroup_index() * units + unit, {}, k_.lane_index() % holders, holders};
  for (int i = 0; i < length; ++i) {
    const Index cell = row * shape_.units + (unit + i) % shape_.units;
    packet.values.push_back(shuffle(value, (unit + i) / shape_.units * shape_.lanes + cell * this->holders()));
  }
  return packet;
}

std::vector<Packet> TeamProduct::pack(const std::vector<Value>& values, bool gather) const {
  const bool is_alone = shape_.lanes == k_.subgroup_width() && shape_.units == 1;
  if (gather && values.size() == 1 && !is_alone) return {gathered(values[0])};
  const int length = std::min({cells_per_lane(), shape_.units, run_});
  const std::vector<Share> places = shares();
  std::vector<Packet> packets;
  for (int i = 0; i < cells_per_lane(); i += length) {
    packets.push_back({places[i].row,
                       places[i].unit,
                       {values.begin() + i, values.begin() + i + length},
                       lane_ % holders(),
                       holders()});
  }
  return packets;
}

}  // namespace treadle::kernels
