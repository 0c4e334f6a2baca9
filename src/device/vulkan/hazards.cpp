#include "device/vulkan/hazards.h"

#include <algorithm>

namespace treadle::device::vulkan {
namespace {

/// Bounds the search. So many independent commands fill any device, and lose little to a barrier.
constexpr size_t most_pending = 1024;

bool conflict(const Access& a, const Access& b) {
  return (a.writes || b.writes) && a.range.buffer == b.range.buffer &&
         a.range.offset < b.range.offset + b.range.bytes && b.range.offset < a.range.offset + a.range.bytes;
}

}  // namespace

bool Hazards::add(std::span<const Access> accesses) {
  const bool waits =
      pending_.size() > most_pending || std::ranges::any_of(accesses, [&](const Access& access) {
        return std::ranges::any_of(pending_, [&](const Access& earlier) { return conflict(access, earlier); });
      });
  if (waits) clear();
  pending_.insert(pending_.end(), accesses.begin(), accesses.end());
  return waits;
}

}  // namespace treadle::device::vulkan
