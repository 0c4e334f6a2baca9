#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "treadle/kernel/value.h"

namespace treadle::device::cpu::check {

/// Whatever does things in an order of its own: a subgroup, a queue of asynchronous work, or the copies that one
/// mbarrier counts. Agents are numbered from 1, and so are their times.
using Agent = uint32_t;
using Time = uint32_t;

/// The lane of an access that a whole subgroup makes together.
constexpr int all_lanes = 255;

/// Who made an access, and when. The default one is before everything.
struct Stamp {
  Agent agent = 0;
  Time time = 0;
  ir::Id instruction = 0;
  uint8_t lane = all_lanes;
  bool atomic = false;       ///< Two such accesses never race.
  bool copy_engine = false;  ///< It needs no `async_fence`.
};

/// A vector clock: for each agent, the time up to which its accesses are known to have happened.
class Clock {
 public:
  bool covers(const Stamp& stamp) const {
    const Agent position = stamp.agent - first_;
    return stamp.time <= (position < times_.size() ? times_[position] : 0);
  }

  void advance(Agent agent, Time time) {
    include(agent, agent + 1);
    times_[agent - first_] = std::max(times_[agent - first_], time);
  }

  void join(const Clock& other) {
    if (other.times_.empty()) return;
    include(other.first_, other.first_ + other.times_.size());
    Time* mine = &times_[other.first_ - first_];
    for (size_t i = 0; i < other.times_.size(); ++i) mine[i] = std::max(mine[i], other.times_[i]);
  }

 private:
  void include(Agent first, Agent end) {
    if (times_.empty()) first_ = first;
    if (first < first_) times_.insert(times_.begin(), first_ - first, 0);
    first_ = std::min(first_, first);
    times_.resize(std::max<size_t>(times_.size(), end - first_));
  }

  // Agents that meet have neighbouring numbers, so a short range holds them all.
  Agent first_ = 0;
  std::vector<Time> times_;
};

/// Asynchronous work that is issued in groups and awaited in order. A group's number is its time.
struct Queue {
  Agent agent = 0;
  Time committed = 0;
  Time awaited = 0;

  Time open_group() const { return committed + 1; }
  void await(int64_t pending) { awaited = std::max<int64_t>(awaited, committed - pending); }
};

/// What the lanes of one subgroup know to have happened.
struct Observer {
  Agent agent = 0;
  Time now = 1;
  Clock clock;
  Queue copies;

  /// A lane also knows of its own accesses, and of its own copies that it has awaited.
  bool follows(const Stamp& earlier, int lane) const {
    if (clock.covers(earlier)) return true;
    return earlier.lane == lane &&
           (earlier.agent == agent || (earlier.agent == copies.agent && earlier.time <= copies.awaited));
  }

  /// Makes all that the subgroup has done known to whoever later joins `to`.
  void release(Clock& to) {
    if (&to != &clock) to.join(clock);
    to.advance(agent, now++);
    if (copies.awaited > 0) to.advance(copies.agent, copies.awaited);
  }
};

}  // namespace treadle::device::cpu::check
