#include "graph/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/math.h"
#include "device/device.h"

namespace treadle::graph {
namespace {

class Arena {
 public:
  int64_t bytes() const { return bytes_; }

  /// The smallest gap that fits, or else the end. -1 if that would pass `limit`.
  int64_t take(int64_t size, int64_t limit) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= size && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best != gaps_.end()) {
      const auto [offset, length] = *best;
      gaps_.erase(best);
      if (length > size) gaps_[offset + size] = length - size;
      return offset;
    }
    const bool ends_in_gap = !gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == bytes_;
    const int64_t offset = ends_in_gap ? gaps_.rbegin()->first : bytes_;
    if (bytes_ > 0 && offset + size > limit) return -1;
    gaps_.erase(offset);
    bytes_ = offset + size;
    return offset;
  }

  void give_back(int64_t offset, int64_t size) {
    if (const auto after = gaps_.find(offset + size); after != gaps_.end()) size += gaps_.extract(after).mapped();
    const auto gap = gaps_.emplace(offset, size).first;
    if (gap == gaps_.begin() || std::prev(gap)->first + std::prev(gap)->second != offset) return;
    std::prev(gap)->second += size;
    gaps_.erase(gap);
  }

 private:
  int64_t bytes_ = 0;
  std::map<int64_t, int64_t> gaps_;
};

int64_t padded(const Lifetime& lifetime) {
  return round_up(std::max<int64_t>(lifetime.bytes, 1), device::buffer_alignment);
}

MemoryPlan place_in_turn(std::span<const Lifetime> lifetimes, int64_t arena_limit) {
  std::vector<size_t> by_start(lifetimes.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::ranges::stable_sort(by_start, {}, [&](size_t i) { return lifetimes[i].first; });

  MemoryPlan plan{.places = std::vector<MemoryPlan::Place>(lifetimes.size())};
  std::vector<Arena> arenas;
  std::multimap<size_t, size_t> live_by_end;
  int64_t live_bytes = 0;
  for (const size_t next : by_start) {
    while (!live_by_end.empty() && live_by_end.begin()->first < lifetimes[next].first) {
      const size_t ended = live_by_end.extract(live_by_end.begin()).mapped();
      arenas[plan.places[ended].arena].give_back(plan.places[ended].offset, padded(lifetimes[ended]));
      live_bytes -= lifetimes[ended].bytes;
    }
    MemoryPlan::Place& place = plan.places[next];
    for (;; ++place.arena) {
      if (place.arena == arenas.size()) arenas.emplace_back();
      place.offset = arenas[place.arena].take(padded(lifetimes[next]), arena_limit);
      if (place.offset >= 0) break;
    }
    live_by_end.emplace(lifetimes[next].last, next);
    plan.largest_live_bytes = std::max(plan.largest_live_bytes, live_bytes += lifetimes[next].bytes);
  }
  for (const Arena& arena : arenas) plan.arena_bytes.push_back(arena.bytes());
  return plan;
}

/// One arena, in which the tensors of under `small` bytes lie after all the others.
MemoryPlan with_small_ones_apart(std::span<const Lifetime> lifetimes, int64_t small) {
  MemoryPlan plan{.places = std::vector<MemoryPlan::Place>(lifetimes.size())};
  int64_t end = 0;
  for (const bool takes_small : {false, true}) {
    const auto is_taken = [&](const Lifetime& lifetime) { return (lifetime.bytes < small) == takes_small; };
    std::vector<Lifetime> taken;
    std::ranges::copy_if(lifetimes, std::back_inserter(taken), is_taken);
    const MemoryPlan part = place_in_turn(taken, INT64_MAX);
    for (size_t i = 0, next = 0; i < lifetimes.size(); ++i) {
      if (is_taken(lifetimes[i])) plan.places[i].offset = end + part.places[next++].offset;
    }
    if (!taken.empty()) end += part.arena_bytes[0];
  }
  plan.arena_bytes = {end};
  return plan;
}

}  // namespace

MemoryPlan plan_memory(std::span<const Lifetime> lifetimes, int64_t arena_limit) {
  MemoryPlan together = place_in_turn(lifetimes, arena_limit);
  if (together.arena_bytes.size() != 1 || 4 * together.arena_bytes[0] <= 5 * together.largest_live_bytes)
    return together;
  // A small tensor in the gap that a large one left can keep the next large one out of it.
  MemoryPlan apart = with_small_ones_apart(lifetimes, together.largest_live_bytes / 16);
  apart.largest_live_bytes = together.largest_live_bytes;
  return apart.arena_bytes[0] < together.arena_bytes[0] ? apart : together;
}

}  // namespace treadle::graph
