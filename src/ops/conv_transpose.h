#pragma once

#include "ops/conv.h"

namespace treadle::ops {

/// The gradient of `conv` with respect to its input, for w[channel, output in its group, ...]. The pads are cut from
/// the result, and a negative one adds zeros. Every list in `options` must be given.
Value conv_transpose(const Value& x, const Value& w, const ConvOptions& options);

}  // namespace treadle::ops
