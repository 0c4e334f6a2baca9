#pragma once

#include "ir/capabilities.h"
#include "ir/kernel.h"

namespace treadle::ir {

/// Replaces exp, log, sin, cos, tanh, erf and pow by primitive operations, without branches.
Kernel expand_math(Kernel kernel, const Capabilities& capabilities);

}  // namespace treadle::ir
