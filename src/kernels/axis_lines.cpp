#include "kernels/axis_lines.h"

namespace treadle::kernels {

AxisLines::AxisLines(Shape shape, const AxisOrder& order, int axis) : shape_(std::move(shape)), axis_(axis) {
  for (const int other : order) {
    if (other < std::ssize(shape_) && other != axis) other_axes_.push_back(other);
  }
}

bool AxisLines::runs_across(const AxisOrder& order) const {
  for (size_t i = order.size(); i-- > 0;) {
    if (order[i] < std::ssize(shape_) && shape_[order[i]] != 1) return order[i] != axis_;
  }
  return false;
}

Coordinates AxisLines::at(const Index& line, const Index& place) const {
  Coordinates position(shape_.size(), place);
  const Coordinates digits = sym::unflatten(line, sym::permuted(shape_, other_axes_));
  for (size_t i = 0; i < other_axes_.size(); ++i) position[other_axes_[i]] = digits[i];
  return position;
}

}  // namespace treadle::kernels
