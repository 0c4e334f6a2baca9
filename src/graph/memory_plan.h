#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace treadle::graph {

/// A buffer that is needed from one moment to another, both included.
struct Lifetime {
  int64_t bytes;
  size_t first;
  size_t last;
};

struct MemoryPlan {
  struct Place {
    size_t arena;
    int64_t offset;
  };

  std::vector<Place> places;  ///< By lifetime.
  std::vector<int64_t> arena_bytes;
  int64_t largest_live_bytes = 0;  ///< What no plan could go below.
};

/// Lets buffers that are never needed together share memory, in as few arenas of at most `arena_limit` as it takes.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes, int64_t arena_limit);

}  // namespace treadle::graph
