#pragma once

#include "device/addresses.h"
#include "device/cuda/context.h"

namespace treadle::device::cuda {

/// Pinned and managed memory have one address on the host and on the device.
std::shared_ptr<Allocation> allocate(const SharedContext& context, int64_t bytes, MemoryKind kind);

/// Memory that the caller keeps alive. Throws `InvalidArgument` unless it belongs to this GPU.
std::shared_ptr<Allocation> borrow(const SharedContext& context, void* address, int64_t bytes);

inline Pointer pointer_to(const void* address) { return reinterpret_cast<uintptr_t>(address); }

inline Pointer pointer_to(const BufferView& view) { return pointer_to(address_of(view)); }

}  // namespace treadle::device::cuda
