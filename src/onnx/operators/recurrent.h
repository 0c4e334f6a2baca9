#pragma once

#include "onnx/call.h"
#include "ops/recurrent.h"

namespace treadle::onnx {

/// From the attributes of RNN, GRU or LSTM.
ops::RecurrentOptions recurrent_options(const Call& call, ops::Cell::Kind kind);

}  // namespace treadle::onnx
