#pragma once

#include "graph/primitives/draws.h"
#include "ops/value.h"

// Random numbers from a generator's `state`, which is its seed and its position as two uint64.
namespace treadle::ops {

using graph::Distribution;

/// The next `count` words, as uint32. With no `recurrence` they are Philox's, and are computed where they are read;
/// with one, `jumps` is its `tabulate_jumps`.
Value random_words(const Value& state, const kernels::Recurrence* recurrence, const Value& jumps, const Expr& count);

/// How many words `draw` needs for `count` elements.
Expr words_to_draw(Distribution distribution, DType dtype, const Expr& count);
/// The parameters broadcast to `shape`.
Value draw(const Value& words, Distribution distribution, DType dtype, const Shape& shape,
           std::vector<Value> parameters);

/// The next `count` points, from 0 up to but not including 1. `directions` is `sobol_directions`.
Value sobol_points(const Value& state, const Value& directions, const Expr& count, bool scrambled, DType dtype);

}  // namespace treadle::ops
