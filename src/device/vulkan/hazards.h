#pragma once

#include <span>

#include "device/vulkan/memory.h"

namespace treadle::device::vulkan {

struct Access {
  Range range;
  bool writes = false;
};

/// Finds the commands that must wait for earlier ones: those that overlap one, where either of the two writes.
class Hazards {
 public:
  /// Notes a command's accesses, and says whether a barrier must come before it.
  bool add(std::span<const Access> accesses);
  /// After a barrier.
  void clear() { pending_.clear(); }

 private:
  std::vector<Access> pending_;
};

}  // namespace treadle::device::vulkan
