#pragma once

#include "device/device.h"
#include "device/metal/objects.h"

namespace treadle::device::metal {

/// Memory that the GPU and the host share. A command buffer retains those that it uses.
class Buffer : public Allocation {
 public:
  /// Throws `OutOfMemory`.
  Buffer(Object* gpu, int64_t bytes);

  void* address() const override { return address_; }

  /// Null for a view of nothing.
  static Object* of(const BufferView& view) {
    return view.allocation ? static_cast<const Buffer&>(*view.allocation).handle_.get() : nullptr;
  }

 private:
  Owned handle_;
  void* address_ = nullptr;
};

}  // namespace treadle::device::metal
