#pragma once

#include "device/levelzero/adapter.h"

namespace treadle::device::levelzero {

/// An open GPU. Whatever lives in it keeps it alive.
struct Context {
  explicit Context(Adapter opened);

  Adapter adapter;
  std::shared_ptr<_ze_context_handle_t> handle;
};

using SharedContext = std::shared_ptr<const Context>;

/// It is freed at once when its last owner lets go, so queued work must own it too.
std::shared_ptr<Allocation> allocate_memory(const SharedContext& context, int64_t bytes, MemoryKind kind);

}  // namespace treadle::device::levelzero
