#pragma once

#include "onnx/call.h"

// The attributes that convolution and pooling share.
namespace treadle::onnx {

enum class AutoPad : uint8_t { none, valid, same_upper, same_lower };

AutoPad auto_pad_of(const Call& call);

/// A list with a positive item for each spatial axis, which are all 1 if the attribute is missing.
Integers steps_of(const Call& call, std::string_view attribute, size_t axes);

struct Padding {
  std::vector<Expr> before;
  std::vector<Expr> after;
};

/// From `pads`, or from `auto_pad`, `strides` and `dilations`, for a `window` that slides over `sizes`.
Padding padding_of(const Call& call, const Shape& sizes, const Shape& window);

}  // namespace treadle::onnx
