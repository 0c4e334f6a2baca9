#include <algorithm>

#include "array/operands.h"
#include "base/error.h"
#include "treadle/array/indexing.h"
#include "treadle/array/manipulation.h"

namespace treadle {
namespace {

using array::listed_axes;
using array::rank_of;
using lazy::Layout;

Shape with_inferred_size(const Tensor& x, Shape shape) {
  const Shape asked = shape;
  const auto unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  runtime::checked_bytes(x.dtype(), shape);
  const int64_t known = lazy::element_count(shape);
  if (unknown != shape.end() && known > 0) *unknown = x.size() / known;
  require(lazy::element_count(shape) == x.size() && (unknown == shape.end() || known > 0), "cannot reshape {} to {}",
          x.shape(), asked);
  return shape;
}

Tensor with_axes(const Tensor& x, const std::vector<int64_t>& axes) {
  const Layout from = lazy::layout_of(x);
  Layout layout{.offset = from.offset};
  for (const int64_t axis : axes) {
    layout.shape.push_back(from.shape[axis]);
    layout.strides.push_back(from.strides[axis]);
  }
  return view(x, std::move(layout));
}

Tensor along_axis(const Tensor& x, int64_t axis, const Subscript& subscript) {
  std::vector<Subscript> subscripts(ops::normalize_axis(axis, rank_of(x)), Slice{0, INT64_MAX});
  subscripts.push_back(subscript);
  subscripts.emplace_back(Ellipsis());
  return index(x, subscripts);
}

}  // namespace

Shape strides(const Tensor& x) { return lazy::layout_of(x).strides; }

Tensor as_strided(const Tensor& x, const Shape& shape, const Shape& strides, int64_t offset) {
  require(shape.size() == strides.size(), "the shape {} does not go with the strides {}", shape, strides);
  const int64_t size = lazy::element_count(x.variable()->root().layout.shape);
  const __int128_t first = __int128_t{x.variable()->layout.offset} + offset;
  __int128_t lowest = first;
  __int128_t highest = first;
  const bool is_empty = runtime::checked_bytes(x.dtype(), shape) == 0;
  for (size_t axis = 0; axis < shape.size() && !is_empty; ++axis)
    (strides[axis] < 0 ? lowest : highest) += __int128_t{strides[axis]} * (shape[axis] - 1);
  require(is_empty || (lowest >= 0 && highest < size),
          "the shape {} with strides {} from element {} reaches outside an array of {} elements", shape, strides,
          static_cast<int64_t>(first), size);
  return view(x, Layout{shape, strides, static_cast<int64_t>(first)});
}

Tensor reshape(const Tensor& x, const Shape& shape, bool may_copy) {
  const Shape wanted = with_inferred_size(x, shape);
  if (auto layout = lazy::layout_of(x).reshaped(wanted)) return view(x, std::move(*layout));
  require(may_copy, "a view of shape {} and strides {} cannot be reshaped to {} without a copy", x.shape(), strides(x),
          wanted);
  return view(lazy::snapshot(x), Layout::dense(wanted));
}

Tensor permute_dims(const Tensor& x, const std::vector<int64_t>& axes) {
  require(axes.size() == x.shape().size(), "cannot permute the shape {} by {}", x.shape(), axes);
  return with_axes(x, listed_axes(axes, rank_of(x)));
}

Tensor swapaxes(const Tensor& x, int64_t a, int64_t b) {
  std::vector<int64_t> axes = listed_axes({}, rank_of(x));
  std::swap(axes[ops::normalize_axis(a, rank_of(x))], axes[ops::normalize_axis(b, rank_of(x))]);
  return with_axes(x, axes);
}

Tensor matrix_transpose(const Tensor& x) {
  require(rank_of(x) >= 2, "matrix_transpose: expected a matrix, got the shape {}", x.shape());
  return swapaxes(x, -1, -2);
}

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const std::vector<int64_t> from = listed_axes(source, rank_of(x));
  const std::vector<int64_t> to = listed_axes(destination, rank_of(x));
  require(from.size() == to.size(), "cannot move the axes {} to {}", from, to);
  const std::vector<int64_t> others = array::other_axes(from, rank_of(x));
  const std::vector<int64_t> gaps = array::other_axes(to, rank_of(x));
  std::vector<int64_t> axes(rank_of(x));
  for (size_t i = 0; i < from.size(); ++i) axes[to[i]] = from[i];
  for (size_t i = 0; i < others.size(); ++i) axes[gaps[i]] = others[i];
  return with_axes(x, axes);
}

Tensor expand_dims(const Tensor& x, const Axes& axes) {
  require(axes.listed.has_value(), "expand_dims needs an axis");
  const int rank = rank_of(x) + static_cast<int>(axes.listed->size());
  Shape shape(rank, 1);
  auto size = x.shape().begin();
  for (const int64_t axis : array::other_axes(listed_axes(axes, rank), rank)) shape[axis] = *size++;
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  std::vector<int64_t> removed = listed_axes(axes, rank_of(x));
  const bool has_longer = std::erase_if(removed, [&](int64_t axis) { return x.shape()[axis] != 1; }) > 0;
  if (has_longer && axes.listed) fail("cannot squeeze the axes {} of the shape {}", *axes.listed, x.shape());
  return with_axes(x, array::other_axes(removed, rank_of(x)));
}

Tensor flip(const Tensor& x, const Axes& axes) {
  Layout layout = lazy::layout_of(x);
  for (const int64_t axis : listed_axes(axes, rank_of(x))) {
    layout.offset += layout.strides[axis] * (layout.shape[axis] - 1);
    layout.strides[axis] *= -1;
  }
  return view(x, std::move(layout));
}

Tensor diagonal(const Tensor& x, int64_t k, int64_t row_axis, int64_t column_axis) {
  Layout layout = lazy::layout_of(moveaxis(x, {row_axis, column_axis}, {-2, -1}));
  const size_t rows = layout.shape.size() - 2;
  const int64_t skipped_rows = -std::clamp<int64_t>(k, -layout.shape[rows], 0);
  const int64_t skipped_columns = std::clamp<int64_t>(k, 0, layout.shape.back());
  layout.offset += skipped_rows * layout.strides[rows] + skipped_columns * layout.strides.back();
  layout.shape[rows] = std::min(layout.shape[rows] - skipped_rows, layout.shape.back() - skipped_columns);
  layout.strides[rows] += layout.strides.back();
  layout.shape.pop_back();
  layout.strides.pop_back();
  return view(x, std::move(layout));
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  auto size = result.end() - std::ssize(shorter);
  for (const int64_t other : shorter) {
    require(other == 1 || *size == 1 || other == *size, "the shapes {} and {} do not broadcast", a, b);
    if (*size == 1) *size = other;
    ++size;
  }
  return result;
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  const Layout from = lazy::layout_of(x);
  Layout layout{shape, Shape(shape.size()), from.offset};
  bool fits = from.shape.size() <= shape.size();
  for (int i = 1; fits && i <= rank_of(x); ++i) {
    fits = from.shape.end()[-i] == 1 || from.shape.end()[-i] == shape.end()[-i];
    layout.strides.end()[-i] = from.shape.end()[-i] == 1 ? 0 : from.strides.end()[-i];
  }
  require(fits, "cannot broadcast the shape {} to {}", from.shape, shape);
  return view(x, std::move(layout));
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors) {
  Shape shape;
  for (const Tensor& tensor : tensors) shape = broadcast_shapes(shape, tensor.shape());
  std::vector<Tensor> views;
  for (const Tensor& tensor : array::together(tensors)) views.push_back(broadcast_to(tensor, shape));
  return views;
}

std::vector<Tensor> unstack(const Tensor& x, int64_t axis) {
  const int64_t count = x.shape()[ops::normalize_axis(axis, rank_of(x))];
  std::vector<Tensor> parts;
  for (int64_t i = 0; i < count; ++i) parts.push_back(along_axis(x, axis, i));
  return parts;
}

std::vector<Tensor> split(const Tensor& x, const std::vector<int64_t>& positions, int64_t axis) {
  std::vector<Tensor> parts;
  std::optional<int64_t> start;
  for (const int64_t position : positions) {
    parts.push_back(along_axis(x, axis, Slice{start, position}));
    start = position;
  }
  parts.push_back(along_axis(x, axis, Slice{start}));
  return parts;
}

}  // namespace treadle
