#pragma once

#include "ops/value.h"

namespace treadle::ops {

/// Each list has an entry for every spatial axis, or is empty for the default.
struct ConvOptions {
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<Expr> pads_before;
  std::vector<Expr> pads_after;
  int64_t groups = 1;
};

/// The cross-correlation of x[batch, channel, ...] with w[output, channel in its group, ...].
Value conv(const Value& x, const Value& w, const ConvOptions& options = {});

}  // namespace treadle::ops
