#pragma once

#include "onnx/call.h"

namespace treadle::onnx {

/// A convolution under Conv's attributes. `bias` may be empty.
Value convolve(const Call& call, const Value& x, const Value& w, const Value& bias);

}  // namespace treadle::onnx
