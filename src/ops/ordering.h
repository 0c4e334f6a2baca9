#pragma once

#include "ops/value.h"

namespace treadle::kernels {
enum class Combine : uint8_t;
enum class Reducer : uint8_t;
}  // namespace treadle::kernels

namespace treadle::ops {

/// Running reductions, each including its own element. They start afresh wherever the booleans `heads` are true, if
/// there are any.
Value scan(const Value& x, int64_t axis, kernels::Reducer reducer, const Value& heads = {});
/// The same, each leaving out its own element.
Value exclusive_scan(const Value& x, int64_t axis, kernels::Reducer reducer, const Value& heads = {});
Value cumulative_sum(const Value& x, int64_t axis);
Value cumulative_prod(const Value& x, int64_t axis);

// Sorts are stable, and NaN is the greatest value.
Value sort(const Value& x, int64_t axis, bool descending = false);
Value argsort(const Value& x, int64_t axis, bool descending = false, DType positions = DType::i32);
/// The keys in order, and the values, of the same shape, moved with them.
std::vector<Value> sort_pairs(const Value& keys, const Value& values, int64_t axis, bool descending);
/// The first `count` elements in sorted order, and their int64 positions.
std::vector<Value> top_k(const Value& x, const Expr& count, int64_t axis, bool largest);

/// `indices` as int64 from 0 to `size - 1`. Negative ones count from the end, and those out of range are reported.
Value checked_indices(const Value& indices, const Expr& size);

/// Combines row `i` of the matrix `updates` into row `targets[i]` of `base`, in order. The targets must be in range.
Value scatter_rows(const Value& base, const Value& targets, const Value& updates, kernels::Combine combine);

}  // namespace treadle::ops
