#pragma once

#include "ops/value.h"
#include "treadle/function_ref.h"

// Operations that move no data: they become index arithmetic in the kernels that read them.
namespace treadle::ops {

/// One size may be the constant -1, to be inferred.
Value reshape(const Value& x, Shape shape);
Value transpose(const Value& x, const std::vector<int64_t>& axes);
Value swap_axes(const Value& x, int64_t a, int64_t b);
Value move_axis(const Value& x, int64_t from, int64_t to);
/// `axes` are positions in the result.
Value expand_dims(const Value& x, const std::vector<int64_t>& axes);
Value squeeze(const Value& x, const std::vector<int64_t>& axes);

Shape broadcast_shapes(const Shape& a, const Shape& b);
Value broadcast_to(const Value& x, const Shape& shape);
/// `x` with its shape written as `shape`, if the two are equal today; else throws, naming `what`.
Value conform(const Value& x, const Shape& shape, std::string_view what);

/// `count` elements along `axis`, from `start` on, `step` apart. They must all exist.
Value slice(const Value& x, int64_t axis, const Expr& start, const Expr& count, int64_t step = 1);
/// Zeros before and after each axis. A negative amount removes elements.
Value pad(const Value& x, const std::vector<Expr>& before, const std::vector<Expr>& after);

/// The element at each position is that of `x` at `source(position)`, or zero where that lies outside `x`.
Value reindex(const Value& x, const Shape& shape, FunctionRef<Coordinates(const Coordinates&)> source);

}  // namespace treadle::ops
