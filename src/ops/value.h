#pragma once

#include "graph/node.h"
#include "graph/tracing.h"

/// Tensor operations, under NumPy's names. They check their arguments, and put questions about sizes to `hints()`.
/// Axes may count from the end.
namespace treadle::ops {

using graph::hints;
using graph::TensorType;
using graph::Value;
using sym::Condition;
using sym::Coordinates;
using sym::Expr;
using sym::Shape;

/// `axis` counted from the start. Throws if there is no such axis.
int normalize_axis(int64_t axis, int rank);

/// The shape with today's sizes, for messages.
std::string describe(const Shape& shape);

}  // namespace treadle::ops
