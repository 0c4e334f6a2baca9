#pragma once

#include "ops/value.h"

// A negative index counts from the end. One that is out of range makes the next read from the device throw.
namespace treadle::ops {

Value concat(std::vector<Value> parts, int64_t axis);
/// The sizes must add up to that of the axis.
std::vector<Value> split(const Value& x, const std::vector<Expr>& sizes, int64_t axis);

/// Pads with a tensor of rank 0.
Value pad(const Value& x, const std::vector<Expr>& before, const std::vector<Expr>& after, const Value& filler);

/// `axis` of `x` is replaced by the axes of `indices`.
Value take(const Value& x, const Value& indices, int64_t axis);
/// The result has the shape of `indices`, which give the coordinate along `axis`.
Value take_along_axis(const Value& x, const Value& indices, int64_t axis);

}  // namespace treadle::ops
