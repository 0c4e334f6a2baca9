#pragma once

#include "ir/capabilities.h"
#include "ir/kernel.h"

namespace treadle::ir {

/// Runs `body` to make a verified kernel. Each free symbol in it becomes a scalar argument, in order of name after
/// those that `body` declares. `index_type` is i32 or i64, and must hold every index.
Kernel trace(std::string_view name, const LaunchShape& launch, DType index_type, const Capabilities& capabilities,
             FunctionRef<void(const kernel::Builder&)> body);

}  // namespace treadle::ir
