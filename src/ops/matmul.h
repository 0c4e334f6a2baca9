#pragma once

#include "ops/value.h"

namespace treadle::ops {

/// Leading axes broadcast, and a vector stands for a row on the left or a column on the right.
Value matmul(const Value& a, const Value& b);
/// Likewise for int8 of rank 2 or more, with the sums in int32.
Value widening_matmul(const Value& a, const Value& b);

}  // namespace treadle::ops
