#pragma once

#include "ops/parts.h"

namespace treadle::ops {

/// The operands are contracted from left to right, each pair as one matrix product.
Parts einsum(const std::string& equation, const std::vector<Parts>& operands);

}  // namespace treadle::ops
