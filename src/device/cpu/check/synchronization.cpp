#include <utility>

#include "device/cpu/check/machine.h"

namespace treadle::device::cpu::check {
namespace {

using ir::Op;
using State = Subgroup::State;

void workgroup_barrier(Subgroup& s) {
  Barrier& barrier = s.workgroup.barriers[0];
  if (!barrier.arrived.empty()) {
    require<DeviceLost>(barrier.arrived[0]->current == s.current,
                        "divergent barrier: another subgroup waits at %{} instead", barrier.arrived[0]->current);
  }
  meet(s, barrier, std::ssize(s.workgroup.subgroups));
}

void partial_barrier(Subgroup& s) {
  const int64_t number = s.uniform(0), invocations = s.instruction().attribute(0);
  require<DeviceLost>(number >= 1 && number <= 15, "its number is {}, not 1 to 15", number);
  require<DeviceLost>(invocations % s.script.width == 0, "{} invocations are not whole subgroups", invocations);
  meet(s, s.workgroup.barriers[number], invocations / s.script.width);
}

void complete_if_due(Subgroup& s, Mbarrier& barrier) {
  s.grid.changed = true;
  if (barrier.missing_arrivals > 0 || barrier.missing_bytes != 0) return;
  barrier.missing_arrivals = barrier.arrivals;
  barrier.completed.join(barrier.arrived);
  barrier.completed.advance(barrier.agent, ++barrier.phase);
}

void initialize_mbarrier(Subgroup& s, int lane) {
  const int64_t index = s.integer(1, lane), arrivals = s.instruction().attribute(0);
  s.array(0).write(index, 0, s, s.stamp(lane));
  s.workgroup.mbarriers[{s.operand_id(0), index}] = {s.grid.add_agent(s.workgroup.index), arrivals, arrivals};
}

void arrive(Subgroup& s, int lane) {
  const bool expects = s.instruction().op == Op::mbarrier_expect;
  Workgroup& owner = !expects && s.instruction().operands.size() > 2 ? visit(s, s.integer(2, lane)) : s.workgroup;
  Mbarrier& barrier = find_mbarrier(s, owner, 0, lane);
  require<DeviceLost>(barrier.missing_arrivals > 0, "race: the mbarrier's phase already has all {} of its arrivals",
                      barrier.arrivals);
  if (&owner != &s.workgroup) note_visit(owner, s.stamp(lane));
  if (expects) barrier.missing_bytes += s.integer(2, lane);
  --barrier.missing_arrivals;
  s.release(barrier.arrived);
  complete_if_due(s, barrier);
}

void wait_for_phase(Subgroup& s) {
  const Mbarrier* passed = nullptr;
  s.for_each_lane(s.active, [&](int lane) {
    const Mbarrier& barrier = find_mbarrier(s, s.workgroup, 0, lane);
    const int64_t parity = s.integer(2, lane);
    require<DeviceLost>(parity == 0 || parity == 1, "its parity is {}, not 0 or 1", parity);
    if (barrier.phase % 2 == parity) {
      s.state = State::waiting;
    } else if (std::exchange(passed, &barrier) != &barrier) {
      s.clock.join(barrier.completed);
    }
  });
}

}  // namespace

void meet(Subgroup& s, Barrier& barrier, int64_t count, bool orders) {
  s.require_whole();
  if (orders) s.release(barrier.clock);
  s.state = State::at_barrier;
  barrier.arrived.push_back(&s);
  if (std::ssize(barrier.arrived) < count) return;
  for (Subgroup* arrived : barrier.arrived) {
    arrived->clock.join(barrier.clock);
    arrived->state = State::ready;
  }
  barrier = {};
}

Workgroup& visit(Subgroup& s, int64_t rank) {
  std::deque<Workgroup>& ranks = s.workgroup.cluster.workgroups;
  require<DeviceLost>(rank >= 0 && rank < std::ssize(ranks), "out of bounds: it names rank {} of {}", rank,
                      ranks.size());
  Workgroup& owner = ranks[rank];
  const auto has_started = [&](const Subgroup& other) { return s.clock.covers({other.agent, 1}); };
  require<DeviceLost>(&owner == &s.workgroup || std::ranges::any_of(owner.subgroups, has_started),
                      "race: with no cluster_barrier before it, rank {} may not have started", rank);
  return owner;
}

void note_visit(Workgroup& owner, const Stamp& stamp) { owner.visitors[stamp.agent] = stamp; }

Mbarrier& find_mbarrier(Subgroup& s, Workgroup& owner, int position, int lane) {
  const int64_t index = s.integer(position + 1, lane);
  s.shared_array(position, owner).read(index, s, s.stamp(lane));
  const auto found = owner.mbarriers.find({s.operand_id(position), index});
  require<DeviceLost>(found != owner.mbarriers.end(), "unwritten memory: the mbarrier was never initialised");
  return found->second;
}

Stamp deliver_bytes(Subgroup& s, Workgroup& owner, int position, int lane, int64_t bytes) {
  Mbarrier& barrier = find_mbarrier(s, owner, position, lane);
  const Stamp stamp{barrier.agent, barrier.phase + 1, s.current, static_cast<uint8_t>(lane), false, true};
  // What the sender did before is complete by the time that its bytes are.
  s.release(barrier.arrived);
  barrier.missing_bytes -= bytes;
  complete_if_due(s, barrier);
  return stamp;
}

void synchronize(Subgroup& s) {
  const ir::Instruction& instruction = s.instruction();
  Cluster& cluster = s.workgroup.cluster;
  switch (instruction.op) {
    case Op::barrier: return workgroup_barrier(s);
    case Op::partial_barrier: return partial_barrier(s);
    case Op::cluster_barrier: return meet(s, cluster.barrier, cluster.workgroups.size() * s.workgroup.subgroups.size());
    case Op::subgroup_barrier: s.require_whole(); return s.release(s.clock);
    case Op::async_fence: return s.release(cluster.fenced);
    case Op::copy_commit: ++s.copies.committed; return;
    case Op::copy_wait: return s.copies.await(instruction.attribute(0));
    case Op::tensor_store_commit: ++s.stores.committed; return;
    case Op::tensor_store_wait:
      s.stores.await(instruction.attribute(0));
      return s.clock.advance(s.stores.agent, s.stores.awaited);
    case Op::mbarrier_init: return s.for_each_lane(s.active, [&](int lane) { initialize_mbarrier(s, lane); });
    case Op::mbarrier_arrive:
    case Op::mbarrier_expect: return s.for_each_lane(s.active, [&](int lane) { arrive(s, lane); });
    case Op::mbarrier_wait: return wait_for_phase(s);
    default: fail<Unsupported>("the checking device has no such instruction");
  }
}

}  // namespace treadle::device::cpu::check
