#pragma once

#include "ops/value.h"

namespace treadle::kernels {
enum class Reducer : uint8_t;
}

// Operations on vectors, in which the data decides where an element goes. Positions and counts are int64.
namespace treadle::ops {

/// How many of the booleans are true, with rank 0.
Value count_true(const Value& mask);
/// The elements where `mask` is true, in their order. `count` must be its `count_true`.
Value compress(const Value& x, const Value& mask, const Expr& count);
/// The same in one pass, at the front of a vector as long as `x`, whose rest must not be read; and their number.
std::vector<Value> compress_and_count(const Value& x, const Value& mask);
Value true_positions(const Value& mask, const Expr& count);
/// The elements where `mask` is true and then the others, each in their order.
Value stable_partition(const Value& x, const Value& mask);

/// True at the first element, and at each that differs from the one before it.
Value run_starts(const Value& x);
/// The lengths of runs that start at the ascending positions `starts`, in a vector of `size`.
Value run_lengths(const Value& starts, const Expr& size);

/// Where each of `values`, of any shape, would go in `sorted`: before its equals, or to their `right`.
Value searchsorted(const Value& sorted, const Value& values, bool right);

/// How often each of 0 to `bins - 1` occurs. Other integers are passed over.
Value bincount(const Value& integers, const Expr& bins);

/// Element `i` reduces `x` from `offsets[i]` up to `offsets[i + 1]`. An offset outside 0 to its size is reported.
Value reduce_segments(const Value& x, const Value& offsets, kernels::Reducer reducer);

}  // namespace treadle::ops
