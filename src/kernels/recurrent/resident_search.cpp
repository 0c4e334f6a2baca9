// A step is a chain of latencies, which a few terms predict well. The constants are Hopper's, in cycles.
#include "kernels/recurrent/resident_search.h"

#include <algorithm>

#include "base/math.h"

namespace treadle::kernels {
namespace {

constexpr size_t most_candidates = 24;

/// A compute unit issues from four subgroups at a time.
double issue_turns(const ResidentSchedule& schedule) {
  return static_cast<double>(ceil_div(schedule.invocations, 128));
}

double cell_cycles(const RecurrentProblem& problem, const ResidentSchedule& schedule, int shares) {
  return 120 + issue_turns(schedule) * shares * (20 + 15.0 * problem.cell.gates());
}

double team_cycles(const RecurrentProblem& problem, const ResidentSchedule& schedule) {
  const TeamShape& team = schedule.team;
  const double subgroups = schedule.invocations / 32.0;
  const auto runs = static_cast<double>(ceil_div(problem.most_hidden(), int64_t{team.lanes} * run_length(problem)));
  const double lines = problem.cell.gates() * team.units;
  const double line_bytes = lines * run_length(problem) * byte_width(problem.dtype()) * schedule.invocations;
  // The half turn is for stalls, which more subgroups hide better.
  const double products = (issue_turns(schedule) + 0.5) * runs * team.rows * (4 * lines + 1);
  const double reads = subgroups * runs * team.rows * (team.lanes >= 16 ? 4 : 2) + team.shared_runs * line_bytes / 128;
  const double streamed_runs = runs - team.register_runs - team.shared_runs;
  // Eight lanes read a whole cache line.
  const double streaming = streamed_runs > 0 ? 400 + streamed_runs * line_bytes / (6 * std::min(team.lanes, 8)) : 0;

  const int cells = team.units * team.rows;
  const int shares = std::max(cells / team.lanes, 1);
  const int shuffles = problem.cell.gates() * (cells - shares + floor_log2(std::max(team.lanes / cells, 1)));
  const double summing = 28.0 * floor_log2(team.lanes) + issue_turns(schedule) * shuffles * 5;
  return std::max(products, reads) + 0.4 * std::min(products, reads) + streaming + summing +
         cell_cycles(problem, schedule, shares);
}

double fragment_cycles(const RecurrentProblem& problem, const ResidentSchedule& schedule) {
  const FragmentShape& shape = schedule.fragments;
  const double sums = 1.0 * problem.cell.gates() * shape.slice * shape.rows;
  const double columns = 1.0 * FragmentShape::side * shape.fragments_per_band(problem) * shape.subgroups;
  const double products = sums * columns / (512 * std::min(shape.subgroups, 4));
  const double shared_bytes = 2 * columns * shape.rows + 8 * sums * shape.subgroups;
  return 200 + products + shared_bytes / 128 + cell_cycles(problem, schedule, shape.units_per_invocation());
}

double exchange_cycles(const ResidentSchedule& schedule) {
  const ExchangeShape& exchange = schedule.exchange;
  const auto bytes = static_cast<double>(byte_size(exchange.dtype, int64_t{exchange.rows} * exchange.width()));
  if (schedule.reach == Reach::workgroup) return 60;
  return schedule.reach == Reach::cluster ? 350 + bytes / 8 : 1100 + 4 * exchange.members + bytes / 28;
}

double step_cycles(const RecurrentProblem& problem, const Capabilities& capabilities,
                   const ResidentSchedule& schedule) {
  // Clusters do not straddle the chip's partitions, which leaves some compute units over.
  const int usable = schedule.reach == Reach::cluster ? capabilities.compute_units * 7 / 8 : capabilities.compute_units;
  const int64_t tiles = problem.most_directions() * ceil_div(problem.usual_batch, schedule.exchange.rows);
  const int64_t waves = ceil_div(tiles, std::max(usable / schedule.exchange.members, 1));
  const double product = (schedule.multiplier == Multiplier::teams ? team_cycles : fragment_cycles)(problem, schedule);
  return static_cast<double>(waves) *
         (product + static_cast<double>(problem.cell.rounds().size()) * exchange_cycles(schedule));
}

std::vector<int> member_counts(const RecurrentProblem& problem, const Capabilities& capabilities, Reach reach) {
  if (reach == Reach::workgroup) return {1};
  std::vector<int> counts;
  const int most =
      reach == Reach::cluster ? capabilities.max_cluster_size : capabilities.compute_units / problem.most_directions();
  for (int members = most; members > 1 && counts.size() < 4; members /= 2) counts.push_back(members);
  return counts;
}

void add_team_configs(std::vector<Config>& configs, const RecurrentProblem& problem, const Capabilities& capabilities,
                      int64_t slice) {
  const int width = capabilities.subgroup_width;
  for (int lanes = 1; lanes <= std::max(width, 1); lanes *= 2) {
    for (int units = 1; units <= 8; units *= 2) {
      const auto invocations = static_cast<int>(round_up(ceil_div(slice, units) * lanes, std::max(width, 32)));
      // With more than two cells a lane, their addresses and gates crowd out the weights.
      for (int rows = 1; rows <= 16 && rows < 2 * problem.usual_batch && rows * units <= 2 * lanes; rows *= 2)
        configs.push_back({{"invocations", invocations}, {"lanes", lanes}, {"units", units}, {"rows", rows}});
    }
  }
}

void add_fragment_configs(std::vector<Config>& configs, const RecurrentProblem& problem, int64_t slice) {
  constexpr int side = FragmentShape::side;
  for (const int invocations : {128, 256, 512}) {
    for (int rows = side; rows <= 4 * side && rows - side < problem.usual_batch; rows += side)
      configs.push_back(
          {{"invocations", invocations}, {"slice", static_cast<int>(round_up(slice, side))}, {"rows", rows}});
  }
}

}  // namespace

std::vector<ResidentCandidate> resident_candidates(const RecurrentProblem& problem, const Capabilities& capabilities,
                                                   Reach reach, Multiplier multiplier) {
  std::vector<Config> configs;
  for (const int members : member_counts(problem, capabilities, reach)) {
    if (multiplier == Multiplier::teams) {
      add_team_configs(configs, problem, capabilities, ceil_div(problem.most_hidden(), members));
    } else {
      add_fragment_configs(configs, problem, ceil_div(problem.most_hidden(), members));
    }
  }
  std::ranges::sort(configs);
  configs.erase(std::unique(configs.begin(), configs.end()), configs.end());
  std::vector<ResidentCandidate> candidates;
  for (Config& config : configs) {
    if (const auto schedule = resident_schedule(problem, capabilities, reach, multiplier, config))
      candidates.push_back({std::move(config), step_cycles(problem, capabilities, *schedule)});
  }
  std::ranges::stable_sort(candidates, {}, &ResidentCandidate::cycles);
  if (candidates.size() > most_candidates) candidates.resize(most_candidates);
  return candidates;
}

double stepwise_cycles(const RecurrentProblem& problem, const Capabilities& capabilities) {
  const double weights = 1.0 * problem.most_directions() * problem.cell.gates() * problem.most_hidden() *
                         problem.most_hidden() / capabilities.compute_units;
  const double products_a_cycle = bit_width(problem.dtype()) == 16 && !capabilities.matrix_shapes.empty() ? 110 : 50;
  const double launch = capabilities.async_copy ? 6000 : 8000;
  return launch * static_cast<double>(problem.cell.rounds().size()) +
         weights *
             std::max(byte_width(problem.dtype()) / 16.0, static_cast<double>(problem.usual_batch) / products_a_cycle);
}

}  // namespace treadle::kernels
