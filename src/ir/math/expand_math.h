#pragma once

#include "ir/capabilities.h"
#include "ir/kernel.h"

namespace treadle::ir {

/// Replaces exp, log, sin, cos, tanh, erf and pow by primitive operations, without branches.
/// It leaves those for which `is_native` holds.
Kernel expand_math(Kernel kernel, const Capabilities& capabilities, bool (*is_native)(Op, DType) = nullptr);

}  // namespace treadle::ir
