#pragma once

#include <array>
#include <functional>

#include "device/device.h"

namespace treadle::device {

/// A ring of pinned memory that one stream's uploads pass through, so that the host waits only when the ring is full.
class StagingRing {
 public:
  using PinnedAllocator = std::function<std::shared_ptr<Allocation>(int64_t bytes)>;

  StagingRing(Stream& stream, PinnedAllocator allocate) : stream_(stream), allocate_(std::move(allocate)) {}

  void upload(const void* from, const BufferView& to);

 private:
  struct Slot {
    std::shared_ptr<Allocation> memory;
    std::shared_ptr<Completion> emptied;
  };

  void advance();

  Stream& stream_;
  PinnedAllocator allocate_;
  std::array<Slot, 4> slots_;
  size_t current_ = 0;
  int64_t used_bytes_ = 0;
};

}  // namespace treadle::device
