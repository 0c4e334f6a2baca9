#pragma once

#include "ir/capabilities.h"
#include "ir/kernel.h"

namespace treadle::ir {

/// The workgroups that WebGPU and Vulkan guarantee along one axis.
constexpr int64_t max_grid_axis = 65535;

struct Grid {
  uint32_t columns = 1;
  uint32_t rows = 1;
};

/// What to dispatch for a kernel that went through `fold_grid`.
Grid folded_grid(int64_t workgroups);

/// Lets a traced kernel have more workgroups than one axis holds; run it before `lower`. In the result, a
/// `workgroup_index` with the attribute [1] is the position along the second axis. It adds no argument.
Kernel fold_grid(const Kernel& traced, const Capabilities& capabilities);

}  // namespace treadle::ir
