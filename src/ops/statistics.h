#pragma once

#include "ops/parts.h"
#include "ops/reduce.h"

// As in ops/reduce.h, the reduced axes stay, with size 1.
namespace treadle::ops {

enum class Extreme : uint8_t { least, greatest };
/// The first int64 position of the extreme along `axis`, or the last. A NaN is the extreme wherever there is one.
Value position_of_extreme(const Value& x, int64_t axis, Extreme extreme, bool takes_last = false);

/// Of booleans.
Value any(const Value& x, const Axes& axes);

/// These take tensors that may be complex.
Parts prod(const Parts& z, const Axes& axes);
Parts cumulative_prod(const Parts& z, int64_t axis);

/// How many elements each result is made of, as a tensor of rank 0.
Value reduced_count(const Value& x, const Axes& axes, DType dtype);

/// The mean and the variance, in the compute type, of the elements where `counts` holds; of all if it is empty.
Parts mean(const Parts& z, const Axes& axes, const Value& counts);
Value variance(const Parts& z, const Axes& axes, double correction, const Value& counts);

}  // namespace treadle::ops
