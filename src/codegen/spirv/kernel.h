#pragma once

#include <cstdint>
#include <vector>

#include "ir/capabilities.h"
#include "ir/kernel.h"

namespace treadle::spirv {

/// Runs every pass on a traced kernel, and emits it as SPIR-V 1.2 for OpenCL's execution environment. The function is
/// `ir::entry_name`, and takes the globals and then the scalars, in order. Shuffles are those of SPV_INTEL_subgroups.
/// Without `has_float16`, halves are converted by integer arithmetic.
std::vector<uint32_t> compile_kernel(const ir::Kernel& traced, const ir::Capabilities& capabilities, bool has_float16);

}  // namespace treadle::spirv
