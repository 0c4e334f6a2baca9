#pragma once

#include <map>
#include <mutex>

#include "device/device.h"
#include "treadle/function_ref.h"

namespace treadle::runtime {

/// Device memory, which is its holder's for as long as a copy of `lease` lives.
struct Buffer {
  device::BufferView view;
  std::shared_ptr<const void> lease;
};

/// Reuses freed memory without waiting, which is safe because all work on it is ordered on one stream.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  struct Usage {
    int64_t in_use = 0;
    int64_t peak = 0;
    int64_t cached = 0;
  };

  explicit MemoryPool(std::shared_ptr<device::Device> device) : device_(std::move(device)) {}

  /// Throws `OutOfMemory`.
  Buffer allocate(int64_t bytes);
  /// Also empties the slots.
  void release_cached();

  /// Holds what keeps freed memory alive, such as a recording, and can be made again.
  using Slot = std::shared_ptr<void>;
  /// Gives what `slot` holds, after filling it with `make` if it is empty.
  std::shared_ptr<void> keep(const std::shared_ptr<Slot>& slot, FunctionRef<std::shared_ptr<void>()> make);

  Usage usage() const;

 private:
  std::shared_ptr<device::Allocation> take_cached(int64_t bytes);
  std::shared_ptr<device::Allocation> allocate_new(int64_t bytes);
  void give_back(const std::shared_ptr<device::Allocation>& allocation);

  std::shared_ptr<device::Device> device_;
  mutable std::mutex mutex_;
  std::multimap<int64_t, std::shared_ptr<device::Allocation>> cached_;
  std::vector<std::weak_ptr<Slot>> filled_slots_;
  Usage usage_;
};

}  // namespace treadle::runtime
