#include "lazy/layout.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace treadle::lazy {

int64_t element_count(const Shape& shape) {
  return static_cast<int64_t>(std::accumulate(shape.begin(), shape.end(), uint64_t{1}, std::multiplies()));
}

Layout Layout::dense(const Shape& shape) {
  Layout layout{shape, Shape(shape.size(), 1)};
  if (element_count(shape) == 0) return layout;
  for (size_t axis = shape.size(); axis-- > 1;) layout.strides[axis - 1] = layout.strides[axis] * shape[axis];
  return layout;
}

bool Layout::is_contiguous() const {
  if (element_count(shape) == 0) return true;
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

bool Layout::is_nested() const {
  if (element_count(shape) == 0) return true;
  const std::vector<int> axes = order();
  int64_t reach = 0;
  for (const int axis : std::views::reverse(axes)) {
    if (shape[axis] > 1 && std::abs(strides[axis]) <= reach) return false;
    reach += std::abs(strides[axis]) * (shape[axis] - 1);
  }
  return true;
}

std::vector<int> Layout::order() const {
  const auto moves = [&](int axis) { return shape[axis] > 1 && strides[axis] != 0; };
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::vector<int> moving;
  std::ranges::copy_if(axes, std::back_inserter(moving), moves);
  std::ranges::stable_sort(moving, std::greater(), [&](int axis) { return std::abs(strides[axis]); });
  auto next = moving.begin();
  for (int& axis : axes) axis = moves(axis) ? *next++ : axis;
  return axes;
}

std::optional<Layout> Layout::reshaped(const Shape& wanted) const {
  Layout result = dense(wanted);
  result.offset = offset;
  if (is_contiguous()) return result;
  // From the innermost outwards, each new axis takes its elements from a run of evenly spaced ones.
  size_t source = shape.size();
  int64_t left_in_run = 1;
  int64_t stride = 1;
  for (size_t axis = wanted.size(); axis-- > 0;) {
    while (left_in_run % wanted[axis] != 0) {
      if (shape[--source] == 1) continue;
      if (left_in_run == 1) stride = strides[source];
      if (strides[source] != stride * left_in_run) return std::nullopt;
      left_in_run *= shape[source];
    }
    result.strides[axis] = stride;
    stride *= wanted[axis];
    left_in_run /= wanted[axis];
  }
  return result;
}

}  // namespace treadle::lazy
