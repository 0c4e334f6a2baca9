#include <algorithm>

#include "kernels/gemm/gemm.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels::gemm {
namespace {

constexpr int cache_line = 128;

struct Axes {
  size_t inner;
  size_t second;

  Axes(const Input& matrices, size_t depth_axis, bool along_depth)
      : inner(depth_axis), second(2 * matrices.shape.size() - 3 - depth_axis) {
    if (!along_depth) std::swap(inner, second);
  }
};

/// A copy pads long lines to whole cache lines.
int padding_multiple(const Input& input, const Axes& axes) {
  const int width = byte_width(input.dtype);
  return (input.shape[axes.inner] * width >= 4 * cache_line).always() ? cache_line / width : run_length(input.dtype);
}

bool is_read_in_place(const Input& input, const Axes& axes) {
  constexpr size_t most_axes = 5;
  if (!input.strided || input.shape.size() > most_axes ||
      !input.strided->is_aligned_along(axes.inner, run_length(input.dtype)))
    return false;
  const std::vector<Index>& strides = input.strided->strides;
  return (strides[axes.second] > 0).always() &&
         std::ranges::all_of(strides, [](const Index& stride) { return (stride >= 0).always(); });
}

}  // namespace

int line_alignment(const Index& stride, DType dtype) {
  int bytes = cache_line;
  while (bytes > 16 && !is_multiple(stride * byte_width(dtype), bytes)) bytes /= 2;
  return bytes;
}

int line_alignment(const Input& matrices, size_t depth_axis, bool along_depth) {
  const Axes axes(matrices, depth_axis, along_depth);
  const Index stride = is_read_in_place(matrices, axes)
                           ? matrices.strided->strides[axes.second]
                           : round_up(matrices.shape[axes.inner], padding_multiple(matrices, axes));
  return line_alignment(stride, matrices.dtype);
}

TensorSource tensor_source(Recipe& recipe, const Input& matrices, size_t depth_axis, bool along_depth) {
  const Shape& shape = matrices.shape;
  const Axes axes(matrices, depth_axis, along_depth);
  const auto [inner, second] = axes;
  Shape batch_shape(shape.begin(), shape.end() - 2);

  Strided strided;
  if (is_read_in_place(matrices, axes)) {
    strided = *matrices.strided;
  } else {
    AxisOrder order = sym::row_major_order(batch_shape.size());
    order.insert(order.end(), {static_cast<int>(second), static_cast<int>(inner)});
    strided = arranged(recipe, matrices, order, padding_multiple(matrices, axes));
    // The copy is dense, so one axis covers the whole batch.
    if (batch_shape.size() > 1) {
      strided.strides[0] = strided.strides[batch_shape.size() - 1];
      batch_shape = {sym::product(batch_shape)};
    }
  }

  ir::TensorMapLayout layout{strided.offset, {shape[inner], shape[second]}, {1, strided.strides[second]}};
  std::vector<size_t> moving_axes;
  for (size_t axis = 0; axis < batch_shape.size(); ++axis) {
    if (strided.strides[axis] == 0) continue;
    moving_axes.push_back(axis);
    layout.sizes.push_back(batch_shape[axis]);
    layout.strides.push_back(strided.strides[axis]);
  }
  return {strided.memory, layout, along_depth, [=](const Index& batch, const Index& outer, const Index& depth) {
            std::vector<Index> coordinates{along_depth ? depth : outer, along_depth ? outer : depth};
            const Coordinates in_batch = sym::unflatten(batch, batch_shape);
            for (const size_t axis : moving_axes) coordinates.push_back(in_batch[axis]);
            return coordinates;
          }};
}

}  // namespace treadle::kernels::gemm
