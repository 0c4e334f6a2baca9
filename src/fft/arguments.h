#pragma once

#include "array/operands.h"
#include "treadle/fft.h"

namespace treadle::fft {

using array::inexact;

int64_t size_along(const Tensor& x, int64_t axis);

/// Counted from the start; by default the last `count`. Throws if one is repeated.
std::vector<int64_t> distinct_axes(const Tensor& x, const Axes& axes, size_t count);

/// What a transform over `points` is multiplied by.
double scale_of(Norm norm, bool inverse, int64_t points);

}  // namespace treadle::fft
