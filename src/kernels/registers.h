#pragma once

#include "ir/capabilities.h"

namespace treadle::kernels {

/// Whether an invocation can have some 250 registers. No driver tells, but devices with little shared memory, or
/// other subgroups, have fewer.
inline bool has_many_registers(const ir::Capabilities& capabilities) {
  return capabilities.subgroup_width == 32 && capabilities.max_shared_bytes >= 48 << 10;
}

}  // namespace treadle::kernels
