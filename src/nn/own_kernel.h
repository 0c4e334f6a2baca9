#pragma once

#include "ops/value.h"

namespace treadle::nn {

/// `x`, from a kernel of its own. So it is computed once, and all that follows from it can be that kernel's epilogue.
ops::Value in_own_kernel(std::string_view name, const ops::Value& x);

}  // namespace treadle::nn
