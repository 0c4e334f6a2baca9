#pragma once

#include "kernels/operand.h"

namespace treadle::kernels {

/// A tensor as lines along one axis, numbered in the order that they have in memory.
class AxisLines {
 public:
  /// Axes of an order that `shape` lacks are ignored.
  AxisLines(Shape shape, const AxisOrder& order, int axis);

  Index count() const { return sym::product(sym::permuted(shape_, other_axes_)); }
  const Index& length() const { return shape_[axis_]; }
  /// Whether memory that is laid out in `order` runs from line to line, and not along them.
  bool runs_across(const AxisOrder& order) const;

  Coordinates at(const Index& line, const Index& place) const;

 private:
  Shape shape_;
  int axis_;
  AxisOrder other_axes_;
};

}  // namespace treadle::kernels
