#pragma once

#include "ir/capabilities.h"
#include "ir/kernel.h"

namespace treadle::codegen::wgsl {

/// WGSL lets a driver skip a conversion to f16 and back. Where a legalised kernel may have one, this rounds with
/// integers first, so that skipping changes nothing.
ir::Kernel protect_half_rounding(ir::Kernel legal, const ir::Capabilities& capabilities);

}  // namespace treadle::codegen::wgsl
