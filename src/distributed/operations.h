#pragma once

#include "ops/value.h"
#include "treadle/distributed.h"

// `all_reduce`, for graphs that are not made of tensors.
namespace treadle::distributed {

ops::Value reduce_over_ranks(const ops::Value& x, Operation operation);

}  // namespace treadle::distributed
