#include "kernels/conv/conv.h"

namespace treadle::kernels {

Shape ConvProblem::pixel_shape() const {
  Shape shape = y.shape;
  shape.erase(shape.begin() + 1);
  return shape;
}

Coordinates ConvProblem::output_at(const Index& pixel, const Index& output) const {
  Coordinates at = sym::unflatten(pixel, pixel_shape());
  at.insert(at.begin() + 1, output);
  return at;
}

Coordinates ConvProblem::weight_at(const Index& output, const Index& channel, const Index& tap) const {
  Coordinates at = sym::unflatten(tap, window());
  at.insert(at.begin(), {output, channel});
  return at;
}

ConvProblem::Read ConvProblem::input_at(const Coordinates& output_position, const Index& channel,
                                        const Index& tap) const {
  const Coordinates offsets = sym::unflatten(tap, window());
  Read read{{output_position[0], channel}, true};
  for (size_t i = 0; i < axes.size(); ++i) {
    const ConvAxis& axis = axes[i];
    const Index& size = x.shape[i + 2];
    read.at.push_back(output_position[i + 2] * axis.stride + offsets[i] * axis.dilation - axis.pad_before);
    const Index furthest = (y.shape[i + 2] - 1) * axis.stride + (w.shape[i + 2] - 1) * axis.dilation - axis.pad_before;
    read.inside = read.inside && read.at.back() >= 0 && ((furthest < size).always() || read.at.back() < size);
  }
  return read;
}

void conv(Recipe& recipe, const ConvProblem& problem) {
  build_best(recipe, "conv", problem,
             {&simd_depthwise_conv, &direct_conv, &simd_conv, &unfold_conv, &warpgroup_conv, &mma_conv, &plain_conv});
}

}  // namespace treadle::kernels
