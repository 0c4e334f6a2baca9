#include <algorithm>

#include "kernels/gemm/gemm.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels::gemm {
namespace {

bool engine_can_follow(const Input& input, size_t inner, size_t second) {
  constexpr size_t most_axes = 5;
  if (!input.strided || input.shape.size() > most_axes ||
      !input.strided->is_aligned_along(inner, run_length(input.dtype)))
    return false;
  const std::vector<Index>& strides = input.strided->strides;
  return (strides[second] > 0).always() &&
         std::ranges::all_of(strides, [](const Index& stride) { return (stride >= 0).always(); });
}

}  // namespace

TensorSource tensor_source(Recipe& recipe, const Input& matrices, size_t depth_axis, bool along_depth) {
  const Shape& shape = matrices.shape;
  const size_t outer_axis = 2 * shape.size() - 3 - depth_axis;
  const size_t inner = along_depth ? depth_axis : outer_axis;
  const size_t second = along_depth ? outer_axis : depth_axis;
  Shape batch_shape(shape.begin(), shape.end() - 2);

  Strided strided;
  if (engine_can_follow(matrices, inner, second)) {
    strided = *matrices.strided;
  } else {
    AxisOrder order = sym::row_major_order(batch_shape.size());
    order.insert(order.end(), {static_cast<int>(second), static_cast<int>(inner)});
    strided = arranged(recipe, matrices, order, run_length(matrices.dtype));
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
