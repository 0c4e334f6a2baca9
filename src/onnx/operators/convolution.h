#pragma once

#include "onnx/call.h"
#include "ops/conv.h"

namespace treadle::onnx {

/// From Conv's attributes.
ops::ConvOptions conv_options(const Call& call, const Value& x, const Value& w);

/// `y` plus a bias for each channel, which may be empty.
Value with_bias(const Value& y, const Value& bias);

}  // namespace treadle::onnx
