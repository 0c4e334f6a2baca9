#pragma once

#include "ops/value.h"

// The reduced axes stay, with size 1. Reductions over the same axes, and the work between them, fuse into one kernel.
namespace treadle::ops {

using Axes = std::vector<int64_t>;

Value sum(const Value& x, const Axes& axes);
Value prod(const Value& x, const Axes& axes);
Value min(const Value& x, const Axes& axes);
Value max(const Value& x, const Axes& axes);
Value mean(const Value& x, const Axes& axes);

Value softmax(const Value& x, const Axes& axes);
Value log_softmax(const Value& x, const Axes& axes);
struct LogSoftmaxDetails {
  Axes axes;
  Value greatest;
  Value log_total;
};

}  // namespace treadle::ops
