#pragma once

#include <string>

#include "ir/capabilities.h"
#include "ir/kernel.h"

/// Kernels in version 3.1 of the Metal Shading Language. The function is `ir::entry_name`. Global i is buffer i. The
/// scalars, if there are any, follow as one more buffer, in which each has eight bytes.
namespace treadle::codegen::metal {

/// What every Apple GPU has from the M1 on.
ir::Capabilities apple_capabilities();

/// Runs every pass on a traced kernel, and prints it. It must be compiled without fast math.
std::string generate(const ir::Kernel& traced, const ir::Capabilities& capabilities);

}  // namespace treadle::codegen::metal
