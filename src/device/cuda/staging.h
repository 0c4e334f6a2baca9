#pragma once

#include <optional>

#include "device/cuda/event.h"

namespace treadle::device::cuda {

/// A ring of pinned memory that one stream's uploads pass through, so that the host waits only when the ring is full.
class StagingRing {
 public:
  StagingRing(SharedContext context, CUstream_st* stream) : context_(std::move(context)), stream_(stream) {}

  /// The context must be current.
  void upload(const void* from, Pointer to, int64_t bytes);

 private:
  struct Slot {
    std::shared_ptr<Allocation> memory;
    std::optional<Event> emptied;
  };

  void advance();

  SharedContext context_;
  CUstream_st* stream_;
  std::array<Slot, 4> slots_;
  size_t current_ = 0;
  int64_t used_bytes_ = 0;
};

}  // namespace treadle::device::cuda
