#pragma once

#include "ops/value.h"

namespace treadle::kernels {
enum class Combine : uint8_t;
}

namespace treadle::ops {

Value cumulative_sum(const Value& x, int64_t axis);
Value cumulative_prod(const Value& x, int64_t axis);

/// int32 positions. The sort is stable, and NaN is the greatest value.
Value argsort(const Value& x, int64_t axis, bool descending = false);

/// `indices` as int64 from 0 to `size - 1`. Negative ones count from the end, and those out of range are reported.
Value checked_indices(const Value& indices, const Expr& size);

/// Combines row `i` of the matrix `updates` into row `targets[i]` of `base`, in order. The targets must be in range.
Value scatter_rows(const Value& base, const Value& targets, const Value& updates, kernels::Combine combine);

}  // namespace treadle::ops
