#include "kernels/conv/conv.h"

#include "kernels/pointwise/pointwise.h"
#include "kernels/problem_key.h"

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

Strided in_channel_runs(Recipe& recipe, const Input& x, int64_t groups) {
  const int multiple = gemm::run_length(x.dtype);
  const AxisOrder order = sym::channels_last_order(x.shape.size());
  const Index channels = x.shape[1] / groups;
  if (groups == 1 || is_multiple(channels, multiple)) return arranged(recipe, x, order, multiple);
  const Index padded = round_up(channels, multiple);
  Input spaced{x.dtype,
               x.shape,
               x.order,
               std::nullopt,
               x.constant,
               [&](const Builder& k, Coordinates at, const Condition& guard) {
                 const Index channel = at[1] % padded;
                 at[1] = at[1] / padded * channels + channel;
                 return x.load(k, at, guard && channel < channels);
               }};
  spaced.shape[1] = padded * groups;
  return arranged(recipe, spaced, order);
}

runtime::ProblemKey conv_key(const ConvProblem& problem) {
  runtime::ProblemKey key{
      formatted("{} {} {}", key_part(problem.x, problem.tf32), key_part(problem.w), key_part(problem.y)),
      {{"batch", problem.x.shape[0]},
       {"in", problem.x.shape[1]},
       {"out", problem.y.shape[1]},
       {"groups", problem.groups}}};
  for (size_t i = 0; i < problem.axes.size(); ++i) {
    key.sizes.insert(key.sizes.end(), {{"size", problem.y.shape[i + 2]}, {"window", problem.w.shape[i + 2]}});
    if (problem.axes[i].stride != 1) key.sizes.emplace_back("stride", problem.axes[i].stride);
    if (problem.axes[i].dilation != 1) key.sizes.emplace_back("dilation", problem.axes[i].dilation);
  }
  return key;
}

void conv(Recipe& recipe, const ConvProblem& problem) {
  build_best(recipe, "conv", problem,
             {&simd_depthwise_conv, &direct_conv, &simd_conv, &unfold_conv, &warpgroup_conv, &unstaged_conv, &mma_conv,
              &plain_conv},
             conv_key(problem));
}

}  // namespace treadle::kernels
