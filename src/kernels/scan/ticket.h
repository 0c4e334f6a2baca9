#pragma once

#include "kernels/operand.h"

namespace treadle::kernels {

/// Numbers `count` workgroups in the order that they start, with a zeroed uint32 as the counter. Where there is
/// `forward_progress`, a workgroup may wait for any with a lower number, since that one is running or done.
inline Index take_ticket(const Builder& k, const Buffer& counter, const Index& slot, const Index& count) {
  const Buffer ticket = k.shared(DType::u32, 1);
  k.when(equal(k.local_index(), 0), [&] { ticket.store(0, counter.atomic(kernel::Atomic::add, slot, 1)); });
  k.barrier();
  return k.index(ticket.load(0), count);
}

}  // namespace treadle::kernels
