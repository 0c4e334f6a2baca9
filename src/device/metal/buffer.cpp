#include "device/metal/buffer.h"

#include "base/error.h"
#include "base/math.h"

namespace treadle::device::metal {

Buffer::Buffer(Object* gpu, int64_t bytes) : Allocation(bytes) {
  constexpr Unsigned shared_storage = 0;
  const Pool pool;
  // A view may start at the end, and a binding may not.
  const auto length = static_cast<Unsigned>(round_up(bytes + 1, buffer_alignment));
  if (length <= send<Unsigned>(gpu, "maxBufferLength"))
    handle_ = adopt(send<Object*>(gpu, "newBufferWithLength:options:", length, shared_storage));
  require<OutOfMemory>(handle_ != nullptr, "Metal cannot allocate {}", format_bytes(bytes));
  address_ = send<void*>(handle_.get(), "contents");
}

}  // namespace treadle::device::metal
