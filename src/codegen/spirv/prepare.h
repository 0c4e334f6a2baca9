#pragma once

#include "codegen/spirv/spirv.h"

namespace treadle::spirv {

/// Lowers a traced kernel, and leaves only what the target has an instruction for.
ir::Kernel prepare(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target);

}  // namespace treadle::spirv
