#pragma once

#include "kernels/gemm/gemm.h"

namespace treadle::kernels {

/// How a convolution's window moves along one spatial axis.
struct ConvAxis {
  int64_t stride = 1;
  int64_t dilation = 1;
  Index pad_before;
};

/// y[batch, output, ...] from x[batch, channel, ...] and w[output, channel in its group, ...]. Outside x lie zeros.
struct ConvProblem {
  Input x;
  Input w;
  Output y;
  std::vector<ConvAxis> axes;
  int64_t groups = 1;
  bool tf32 = false;

  Shape window() const { return {w.shape.begin() + 2, w.shape.end()}; }
  Index taps() const { return sym::product(window()); }
  Index group_channels() const { return w.shape[1]; }
  Index group_outputs() const { return w.shape[0] / groups; }

  /// The batch and spatial axes of y, which count its pixels.
  Shape pixel_shape() const;
  Coordinates output_at(const Index& pixel, const Index& output) const;
  Coordinates weight_at(const Index& output, const Index& channel, const Index& tap) const;

  struct Read {
    Coordinates at;
    Condition inside;
  };
  /// What `tap` of the window of y's element `output_position` reads from x.
  Read input_at(const Coordinates& output_position, const Index& channel, const Index& tap) const;
};

void conv(Recipe& recipe, const ConvProblem& problem);

/// The gradient of a convolution's weights. Of `forward`, it reads only x, and takes the shapes of the others.
struct ConvWeightsProblem {
  ConvProblem forward;
  Input cotangent;  ///< In the shape of y.
  Output weights;
};

void conv_weights(Recipe& recipe, const ConvWeightsProblem& problem);

runtime::ProblemKey conv_key(const ConvProblem& problem);
/// `x` with its channels last, and those of each group padded to whole runs of 16 bytes.
Strided in_channel_runs(Recipe& recipe, const Input& x, int64_t groups);

extern const Variant<ConvProblem> simd_depthwise_conv;
extern const Variant<ConvProblem> direct_conv;
extern const Variant<ConvProblem> simd_conv;
extern const Variant<ConvProblem> unfold_conv;
extern const Variant<ConvProblem> warpgroup_conv;
extern const Variant<ConvProblem> unstaged_conv;
extern const Variant<ConvProblem> mma_conv;
extern const Variant<ConvProblem> plain_conv;

}  // namespace treadle::kernels
