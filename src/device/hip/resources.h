#pragma once

#include <mutex>

#include "device/device.h"
#include "device/exiting.h"
#include "device/hip/runtime.h"

namespace treadle::device::hip {

/// Makes a GPU current for a while, and then restores the calling thread's own.
class Selected {
 public:
  explicit Selected(int ordinal);
  Selected(const Selected&) = delete;
  Selected& operator=(const Selected&) = delete;
  ~Selected();

 private:
  int previous_ = 0;
};

/// Held while a graph is captured, which waiting for the whole GPU would spoil.
std::mutex& capture_mutex();

/// Waits for all of a GPU's work. For destructors: it ignores errors.
void wait_until_idle(int ordinal) noexcept;

template <class Handle>
std::shared_ptr<Handle> owning(Handle* handle, Result (*destroy)(Handle*)) {
  return {handle, [destroy](Handle* created) {
            if (!is_exiting()) destroy(created);
          }};
}

/// For what queued work may still use when its owner lets go.
template <class Handle>
std::shared_ptr<Handle> owning_until_idle(int ordinal, Handle* handle, Result (*destroy)(Handle*)) {
  return {handle, [ordinal, destroy](Handle* created) {
            if (is_exiting()) return;
            wait_until_idle(ordinal);
            destroy(created);
          }};
}

std::shared_ptr<Allocation> allocate_memory(int ordinal, int64_t bytes, MemoryKind kind);

}  // namespace treadle::device::hip
