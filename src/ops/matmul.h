#pragma once

#include "ops/value.h"

namespace treadle::ops {

/// Leading axes broadcast, and a vector stands for a row on the left or a column on the right.
Value matmul(const Value& a, const Value& b);
/// Likewise for int8 or floats of rank 2 or more. The sums keep their compute type, which for int8 is int32.
Value widening_matmul(const Value& a, const Value& b);
/// Likewise for the codes of 8-bit floats, with the sums in float32. With `may_round`, or tf32, some 14 bits will do.
Value float8_matmul(const Value& a, DType a_format, const Value& b, DType b_format, bool may_round);

/// `a[i]` times `b[picks[i]]` for each i, with no copy of what is picked. Both are stacks of rank 3, of floats. The
/// picks are clamped to the size of `b`.
Value picked_matmul(const Value& a, const Value& b, const Value& picks);

}  // namespace treadle::ops
