#pragma once

#include "ops/value.h"

namespace treadle::ops {

/// The discrete cosine transform of `type` 1 to 4, of `length` points along `axis`, as SciPy defines it, times `scale`.
/// If `orthogonal`, the end points are weighted so that the matrix is a multiple of an orthogonal one.
Value dct(const Value& x, int64_t axis, int64_t length, int type, double scale, bool orthogonal);

}  // namespace treadle::ops
