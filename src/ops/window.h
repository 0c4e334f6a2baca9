#pragma once

#include "ops/parts.h"

namespace treadle::ops {

/// A strided part of a tensor. Each of its axes steps along one axis of the tensor, once some of those are joined.
struct Window {
  std::vector<int64_t> joined;  ///< How many neighbouring axes of the tensor make up each joined one.
  Coordinates start;            ///< By joined axis.
  Shape shape;
  std::vector<int64_t> along;  ///< The joined axis that each axis steps along, or -1 if it stands still.
  std::vector<Expr> steps;
  sym::AxisOrder order;   ///< From the longest stride to the shortest.
  bool is_whole = false;  ///< In that order, it passes through all the tensor's elements one by one.
};

Value read(const Value& x, const Window& window);

/// `x` with `value` in the window, which must have no element twice.
Value replace(const Value& x, const Window& window, const Value& value);

/// `value + scale * old` where `mask` holds, and else `old`. A scale that is 0 or empty ignores the old element, and an
/// empty mask always holds.
Parts updated(const Parts& old, const Parts& value, const Parts& scale, const Value& mask);

/// The storage of a tensor of the shape `whole`, `updated` within the window and not written elsewhere. It must be a
/// plan's output, placed in memory that holds the old elements.
Value overwrite(const Shape& whole, const Window& window, const Parts& value, const Parts& scale, const Value& mask);

}  // namespace treadle::ops
