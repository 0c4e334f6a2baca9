#pragma once

#include "onnx/call.h"
#include "ops/pool.h"

namespace treadle::onnx {

/// From the attributes of MaxPool and its kin.
ops::PoolOptions sliding_window(const Call& call, const Value& x);

}  // namespace treadle::onnx
