#pragma once

#include "ops/value.h"

// A negative index counts from the end. One that is out of range makes the next read from the device throw.
namespace treadle::ops {

Value concat(std::vector<Value> parts, int64_t axis);

/// `axis` of `x` is replaced by the axes of `indices`.
Value take(const Value& x, const Value& indices, int64_t axis);
/// The result has the shape of `indices`, which give the coordinate along `axis`.
Value take_along_axis(const Value& x, const Value& indices, int64_t axis);

}  // namespace treadle::ops
