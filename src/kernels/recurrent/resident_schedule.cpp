#include "kernels/recurrent/resident_schedule.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/registers.h"

namespace treadle::kernels {
namespace {

/// The 32-bit registers that an invocation has for weights and sums, after those for addresses and the cell.
int spare_registers(const RecurrentProblem& problem, const Capabilities& capabilities, int invocations, int shares) {
  constexpr int register_file = 65536;
  constexpr int for_addresses = 32;
  const int most = has_many_registers(capabilities) ? 248 : 168;
  const auto each = static_cast<int>(register_file / round_up(invocations, 128) / 8 * 8);
  const int words = byte_width(problem.compute_dtype()) / 4;
  const int per_share = 2 * problem.cell.gates() + 12 + (problem.parameters ? 3 : 0) + (problem.lengths ? 2 : 0);
  return std::min(each, most) - (for_addresses + shares * per_share) * words;
}

ExchangeShape exchange_shape(const RecurrentProblem& problem, DType dtype, int slice, int rows, int64_t columns_read) {
  const auto members = static_cast<int>(ceil_div(problem.most_hidden(), slice));
  const int64_t stride = round_up(std::max(columns_read, int64_t{members} * slice), 16 / byte_width(dtype));
  return {dtype, members, slice, rows, static_cast<int>(stride)};
}

bool plan_teams(const RecurrentProblem& problem, const Capabilities& capabilities, const Config& config,
                ResidentSchedule& schedule) {
  constexpr int for_loads_in_flight = 32;
  TeamShape& team = schedule.team = {config.at("lanes"), config.at("units"), config.at("rows")};
  if (!team.is_valid(schedule.invocations)) return false;
  const int run = run_length(problem);
  const auto runs = static_cast<int>(ceil_div(problem.most_hidden(), int64_t{team.lanes} * run));
  schedule.exchange = exchange_shape(problem, problem.compute_dtype(), schedule.invocations / team.lanes * team.units,
                                     team.rows, int64_t{runs} * team.lanes * run);

  const int lines = problem.cell.gates() * team.units;
  const int sums = lines * team.rows * byte_width(problem.compute_dtype()) / 4;
  const int registers =
      spare_registers(problem, capabilities, schedule.invocations, std::max(team.units * team.rows / team.lanes, 1)) -
      std::max(sums, schedule.reach == Reach::grid ? for_loads_in_flight : 0);
  const int64_t shared = capabilities.max_shared_bytes - schedule.exchange.shared_bytes() -
                         team_sum_bytes(problem, capabilities, team, schedule.invocations);
  const int registers_per_run = 4 * lines;
  if (registers < registers_per_run || shared < 0) return false;
  team.register_runs =
      runs * registers_per_run <= registers
          ? runs
          : std::max(registers - std::max(registers_per_run, for_loads_in_flight), 0) / registers_per_run;
  if (capabilities.slow_compiler) team.register_runs = std::min(team.register_runs, 1);
  const int64_t run_bytes = byte_size(problem.dtype(), int64_t{lines} * run * schedule.invocations);
  team.shared_runs = static_cast<int>(std::min<int64_t>(runs - team.register_runs, shared / run_bytes));
  return true;
}

bool plan_fragments(const RecurrentProblem& problem, const Capabilities& capabilities, const Config& config,
                    ResidentSchedule& schedule) {
  constexpr int side = FragmentShape::side;
  const FragmentShape& shape = schedule.fragments = {schedule.invocations / FragmentShape::subgroup_width,
                                                     config.at("slice"), config.at("rows")};
  if (bit_width(problem.dtype()) != 16 || capabilities.subgroup_width != FragmentShape::subgroup_width ||
      std::ranges::count(capabilities.matrix_shapes, FragmentShape::matrix(problem.dtype())) == 0)
    return false;
  if (shape.slice <= 0 || shape.slice % side != 0 || shape.rows <= 0 || shape.rows % side != 0) return false;
  const int band = shape.fragments_per_band(problem);
  schedule.exchange =
      exchange_shape(problem, problem.dtype(), shape.slice, shape.rows, int64_t{band} * side * shape.subgroups);
  schedule.exchange.stride += FragmentShape::padding;

  // A fragment of weights takes 4 registers, and one of sums 8.
  const int registers = problem.cell.gates() * shape.slice / side * (4 * band + 8);
  return shape.units_per_invocation() <= 8 &&
         registers <= spare_registers(problem, capabilities, schedule.invocations, shape.units_per_invocation()) &&
         schedule.exchange.shared_bytes() + shape.shared_bytes(problem) <= capabilities.max_shared_bytes;
}

int buffers_of(const RecurrentProblem& problem, Reach reach) {
  const auto optional = {
      problem.parameters.has_value(),     problem.lengths.has_value(), problem.initial_hidden.has_value(),
      problem.initial_memory.has_value(), problem.sequence.wanted,     problem.final_hidden.wanted,
      problem.final_memory.wanted,        reach == Reach::grid};
  return 2 + static_cast<int>(std::ranges::count(optional, true));
}

bool can_reach(const RecurrentProblem& problem, const Capabilities& capabilities, Reach reach, int members) {
  if (reach == Reach::workgroup) return members == 1;
  if (members == 1) return false;
  if (reach == Reach::cluster) return capabilities.tensor_copy && members <= capabilities.max_cluster_size;
  return capabilities.forward_progress && members * problem.most_directions() <= capabilities.compute_units;
}

}  // namespace

std::optional<ResidentSchedule> resident_schedule(const RecurrentProblem& problem, const Capabilities& capabilities,
                                                  Reach reach, Multiplier multiplier, const Config& config) {
  ResidentSchedule schedule{reach, multiplier, config.at("invocations")};
  const bool fits =
      schedule.invocations > 0 && schedule.invocations <= capabilities.max_workgroup_size &&
      schedule.invocations % std::max(capabilities.subgroup_width, 1) == 0 &&
      buffers_of(problem, reach) <= capabilities.max_buffers &&
      (multiplier == Multiplier::teams ? plan_teams : plan_fragments)(problem, capabilities, config, schedule) &&
      can_reach(problem, capabilities, reach, schedule.exchange.members);
  return fits ? std::optional(schedule) : std::nullopt;
}

}  // namespace treadle::kernels
