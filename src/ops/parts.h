#pragma once

#include "ops/value.h"

namespace treadle::ops {

/// A complex tensor, as two real ones of one type and shape.
struct Parts {
  Value real;
  Value imaginary;  ///< Empty if the tensor is real.
};

/// To and from one tensor with a last axis of 2, which is how complex numbers lie in memory. Each undoes the other
/// without a trace.
Value interleave(const Parts& parts);
Parts deinterleave(const Value& pairs);

}  // namespace treadle::ops
