#pragma once

#include "ops/value.h"

// Operations that repeat, move or drop elements by their positions.
namespace treadle::ops {

/// Every axis is repeated whole, or each element along `axis` on its own.
Value tile(const Value& x, const Shape& repetitions);
Value repeat(const Value& x, const Expr& count, int64_t axis);
/// Elements move `shift` places towards the end, and round to the start. It is from 0 to the size of the axis.
Value roll(const Value& x, const Expr& shift, int64_t axis);

enum class PadMode : uint8_t { constant, reflect, edge, wrap, symmetric };
/// Pads with the tensor's own elements, or with zeros. A negative amount removes elements first.
Value pad(const Value& x, const std::vector<Expr>& before, const std::vector<Expr>& after, PadMode mode);

/// A boolean matrix that holds on diagonals `lowest` to `highest`, counted upwards from the main one.
Value band(const Expr& rows, const Expr& columns, const Expr& lowest, const Expr& highest);

/// The leading axes of `x` are replaced by the shape that the indices, a tensor for each of them, broadcast to.
Value gather(const Value& x, const std::vector<Value>& indices);
/// The inverse: `x` with `values` at those positions. Of several for one position, the last stays.
Value scatter(const Value& x, const std::vector<Value>& indices, const Value& values);

}  // namespace treadle::ops
