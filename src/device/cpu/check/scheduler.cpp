#include "base/math.h"
#include "device/cpu/check/machine.h"

namespace treadle::device::cpu::check {
namespace {

using State = Subgroup::State;

/// Polling counts as a deadlock after this many rounds in which nothing has changed.
constexpr int patience = 2000;

std::string describe_instruction(const Grid& grid, ir::Id id) {
  return formatted("%{} ({})", id, grid.script.kernel[id].op);
}

std::string describe_stamp(const Grid& grid, const Stamp& stamp) {
  const auto [workgroup, first] = grid.agents[stamp.agent];
  const std::string where = formatted("{} in workgroup {}", describe_instruction(grid, stamp.instruction), workgroup);
  if (first < 0) return where;
  if (stamp.lane == all_lanes) return formatted("{}, subgroup {}", where, first / grid.script.width);
  return formatted("{}, invocation {}", where, first + stamp.lane);
}

std::string describe_place(const Subgroup& subgroup) {
  return describe_stamp(subgroup.grid, subgroup.stamp(subgroup.current_lane));
}

void start_workgroup(Grid& grid, Cluster& cluster, int64_t index) {
  const ir::Kernel& kernel = grid.script.kernel;
  Workgroup& workgroup = cluster.workgroups.emplace_back(Workgroup{cluster, index});
  for (const ir::Id id : kernel.declared(ir::Op::shared))
    workgroup.shared.emplace_back(formatted("shared %{}", id), kernel[id].type.dtype, constant_of(kernel[id].expr),
                                  true);
  const int64_t count = ceil_div(kernel.launch.workgroup_size, grid.script.width);
  workgroup.subgroups.reserve(count);
  for (int i = 0; i < count; ++i) workgroup.subgroups.emplace_back(grid, workgroup, i);
  for (int i = 0; grid.script.capabilities.warpgroup_mma && i < kernel.launch.workgroup_size / 128; ++i)
    workgroup.warpgroups.push_back({grid.add_agent(index)});
}

void check_visitors(const Grid& grid, Workgroup& workgroup) {
  if (workgroup.visitors.empty()) return;
  Clock known;
  for (Subgroup& subgroup : workgroup.subgroups) subgroup.release(known);
  for (const auto& [agent, stamp] : workgroup.visitors) {
    require<DeviceLost>(known.covers(stamp), "early exit: workgroup {} can end while {} still uses its shared memory",
                        workgroup.index, describe_stamp(grid, stamp));
  }
}

void take_turn(Subgroup& subgroup) {
  try {
    resume(subgroup);
  } catch (const Race& race) {
    const bool is_asynchronous = subgroup.grid.agents[race.earlier.agent].first_invocation < 0;
    fail<DeviceLost>("{}: race: it {}, with no {} since the {} by {}", describe_place(subgroup), race.access,
                     is_asynchronous ? "wait and barrier" : "barrier", race.earlier_wrote ? "write" : "read",
                     describe_stamp(subgroup.grid, race.earlier));
  } catch (Error& error) {
    error.add_context(describe_place(subgroup));
    throw;
  }
}

[[noreturn]] void report_deadlock(const std::vector<Subgroup*>& unfinished) {
  // One subgroup stands for all that are stuck at its instruction.
  std::map<ir::Id, std::string> stuck;
  bool all_at_barriers = true;
  for (const Subgroup* subgroup : unfinished) {
    stuck.try_emplace(subgroup->current, describe_place(*subgroup));
    all_at_barriers &= subgroup->state == State::at_barrier;
  }
  std::vector<std::string> places;
  for (const auto& [id, place] : stuck) places.push_back(place);
  fail<DeviceLost>("{}: nothing will release {}", all_at_barriers ? "divergent barrier" : "deadlock",
                   join(places, "; "));
}

/// Gives the subgroups turns until all have finished.
void run_together(Grid& grid, std::vector<Subgroup*> unfinished) {
  for (int idle_rounds = 0; !unfinished.empty();) {
    grid.changed = false;
    for (Subgroup* subgroup : unfinished) {
      if (subgroup->state != State::at_barrier) take_turn(*subgroup);
    }
    const size_t finished = std::erase_if(unfinished, [](const Subgroup* s) { return s->state == State::finished; });
    const auto any_is = [&](State state) { return std::ranges::count(unfinished, state, &Subgroup::state) > 0; };
    if (grid.changed || finished > 0) {
      idle_rounds = 0;
    } else if (any_is(State::polling) ? ++idle_rounds > patience : !any_is(State::ready)) {
      report_deadlock(unfinished);
    }
  }
}

void run_resident(Grid& grid, int64_t first, int64_t count) {
  std::deque<Cluster> clusters;
  std::vector<Subgroup*> subgroups;
  for (int64_t index = first; index < first + count; ++index) {
    if (index % grid.script.kernel.launch.cluster_size == 0) clusters.emplace_back();
    start_workgroup(grid, clusters.back(), index);
    for (Subgroup& subgroup : clusters.back().workgroups.back().subgroups) subgroups.push_back(&subgroup);
  }
  run_together(grid, std::move(subgroups));
  for (Cluster& cluster : clusters) {
    for (Workgroup& workgroup : cluster.workgroups) check_visitors(grid, workgroup);
  }
}

}  // namespace

void run(Grid& grid) {
  const ir::LaunchShape& shape = grid.script.kernel.launch;
  require<DeviceLost>(grid.workgroups % shape.cluster_size == 0, "{} workgroups do not make whole clusters of {}",
                      grid.workgroups, shape.cluster_size);
  require<DeviceLost>(!shape.cooperative || grid.workgroups <= grid.script.capabilities.compute_units,
                      "{} workgroups cannot cooperate on {} compute units", grid.workgroups,
                      grid.script.capabilities.compute_units);
  // Only what must be resident together is, so waiting for anything else shows as a deadlock.
  const int64_t resident = shape.cooperative ? grid.workgroups : shape.cluster_size;
  for (int64_t first = 0; first < grid.workgroups; first += resident) run_resident(grid, first, resident);
}

}  // namespace treadle::device::cpu::check
