#pragma once

#include <bit>
#include <deque>
#include <map>

#include "base/error.h"
#include "device/cpu/check/array.h"
#include "device/cpu/check/script.h"
#include "symbolic/analysis.h"

// The state of an emulated GPU. Each subgroup runs until it must wait, and every access takes effect at once: vector
// clocks, not the schedule, decide whether two accesses race.
namespace treadle::device::cpu::check {

/// A bit for each lane of a subgroup.
using Mask = uint64_t;

struct Subgroup;
struct Workgroup;

/// A meeting point for a known number of subgroups.
struct Barrier {
  std::vector<Subgroup*> arrived;
  Clock clock;
};

struct Mbarrier {
  Agent agent = 0;
  int64_t arrivals = 0;
  int64_t missing_arrivals = 0;
  int64_t missing_bytes = 0;
  Time phase = 0;
  Clock arrived;
  Clock completed;
};

struct Warpgroup {
  Agent products = 0;
  Barrier commit;
};

/// What workgroups of one cluster share.
struct Cluster {
  std::deque<Workgroup> workgroups;
  Barrier barrier;
  /// The writes that some `async_fence` has followed.
  Clock fenced;
};

/// One launch.
struct Grid {
  const Script& script;
  int64_t workgroups;
  std::vector<Scalar> scalars;
  sym::Bindings symbols;
  std::vector<Array> globals;

  struct AgentName {
    int64_t workgroup;
    int first_invocation;  ///< Negative for asynchronous work.
  };
  std::vector<AgentName> agents{{}};
  /// Memory or an mbarrier has changed, so that polling may now end.
  bool changed = false;

  Agent add_agent(int64_t workgroup, int first_invocation = -1) {
    agents.push_back({workgroup, first_invocation});
    return agents.size() - 1;
  }
};

struct Workgroup {
  Cluster& cluster;
  int64_t index;
  std::vector<Array> shared;
  std::vector<Subgroup> subgroups;
  std::vector<Warpgroup> warpgroups;
  std::array<Barrier, 16> barriers;
  std::map<std::pair<ir::Id, int64_t>, Mbarrier> mbarriers;
  /// The latest access to its shared memory by each outside agent. It must not end before them.
  std::map<Agent, Stamp> visitors;
  int spare_registers = 0;
};

struct Subgroup : Observer {
  enum class State : uint8_t { ready, polling, waiting, at_barrier, finished };

  /// An open `if_else`, `loop` or `repeat`.
  struct Frame {
    Mask entered;
    Mask otherwise = 0;
    int64_t iteration = -1;
  };
  struct Accumulator {
    Time last_group = 0;
    bool touched = false;
  };

  Subgroup(Grid& launch, Workgroup& owner, int position);

  Grid& grid;
  const Script& script;
  Workgroup& workgroup;
  int first_invocation;
  int lane_count;
  Mask lanes;

  State state = State::ready;
  int next_step = 0;
  ir::Id current = 0;
  /// The lane that an error is about.
  int current_lane = all_lanes;
  Mask active;
  std::vector<Frame> frames;
  bool has_polled = false;

  std::vector<Word> registers;
  /// By register: the lanes whose value comes from a variable that was never set.
  std::vector<Mask> unset;
  /// By declaration, then by lane.
  std::vector<Array> locals;

  Queue stores;
  Queue products;
  std::map<ir::Id, Accumulator> accumulators;
  bool has_warpgroup_fence = false;
  int registers_held = 0;

  const ir::Instruction& instruction() const { return script.kernel[current]; }
  ir::Id operand_id(int position) const { return instruction().operands[position]; }
  const ir::Type& operand_type(int position) const { return script.kernel[operand_id(position)].type; }

  /// Element `e` of lane `l` is at `e * script.width + l`.
  Word* value(ir::Id id) { return &registers[script.registers[id] * script.width]; }
  Word* result() { return value(current); }
  Word* operand(int position) { return value(operand_id(position)); }
  int64_t integer(int position, int lane) {
    const Word word = operand(position)[lane];
    return operand_type(position).dtype == DType::i32 ? static_cast<int32_t>(word) : static_cast<int64_t>(word);
  }
  /// The lanes, active or not, where a boolean operand holds.
  Mask truth(int position);
  /// An operand that all lanes must agree on.
  int64_t uniform(int position);
  void require_whole() const;

  /// The memory that an operand declares.
  Array& array(int position, int lane = 0);
  Array& shared_array(int position, Workgroup& owner) const {
    return owner.shared[script.positions[operand_id(position)]];
  }
  Stamp stamp(int lane) const { return {agent, now, current, static_cast<uint8_t>(lane)}; }
  Stamp stamp(const Queue& queue, int lane) const {
    return {queue.agent, queue.open_group(), current, static_cast<uint8_t>(lane)};
  }

  template <class Body>
  void for_each_lane(Mask mask, const Body& body) {
    for (; mask != 0; mask &= mask - 1) body(current_lane = std::countr_zero(mask));
    current_lane = all_lanes;
  }
};

/// Runs the whole launch.
void run(Grid& grid);

/// Runs a subgroup until it finishes or has to wait.
void resume(Subgroup& subgroup);

// These run the subgroup's current instruction. One that leaves it `waiting` is tried again.
void access_memory(Subgroup& subgroup);
void synchronize(Subgroup& subgroup);
void use_fragments(Subgroup& subgroup);
void use_warpgroup(Subgroup& subgroup);
void copy_tensor(Subgroup& subgroup);

/// Waits at `barrier` for `count` subgroups. Unless it `orders` memory, it only keeps them together.
void meet(Subgroup& subgroup, Barrier& barrier, int64_t count, bool orders = true);

/// The workgroup of that rank in the cluster, which must be known to be running.
Workgroup& visit(Subgroup& subgroup, int64_t rank);

/// Makes `owner` answer for outliving an access to its shared memory.
void note_visit(Workgroup& owner, const Stamp& stamp);

/// The mbarrier of `owner` that the operands from `position` on name.
Mbarrier& find_mbarrier(Subgroup& subgroup, Workgroup& owner, int position, int lane);

/// Counts bytes on an mbarrier, and gives the stamp to write them with.
Stamp deliver_bytes(Subgroup& subgroup, Workgroup& owner, int position, int lane, int64_t bytes);

}  // namespace treadle::device::cpu::check
