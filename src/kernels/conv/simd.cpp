// Convolution on a device with SIMD loops. With channels last, each tap of a window is a segment of a row of A.
#include "kernels/gemm/simd.h"

#include "kernels/conv/conv.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

gemm::Sizes sizes_of(const ConvProblem& problem) {
  return {problem.groups, sym::product(problem.pixel_shape()), problem.group_outputs(),
          problem.taps() * problem.group_channels(), problem.x.dtype};
}

/// Whether the taps along the last axis should make one segment, since those of few channels are too short alone.
bool joins_taps(const ConvProblem& problem) {
  return problem.groups == 1 && !problem.axes.empty() && problem.axes.back().dilation == 1 &&
         (problem.w.shape.back() > 1).always() && (problem.group_channels() < 32).always();
}

/// The same problem, with the padding of the last axis made part of x.
ConvProblem with_last_axis_padded(const ConvProblem& problem) {
  ConvProblem padded = problem;
  const ConvAxis& axis = problem.axes.back();
  padded.axes.back().pad_before = 0;
  padded.x.shape.back() = (problem.y.shape.back() - 1) * axis.stride + problem.w.shape.back();
  padded.x.strided.reset();
  padded.x.load = [&](const Builder& k, Coordinates at, const Condition& guard) {
    at.back() = at.back() - axis.pad_before;
    return problem.x.load(k, at, guard && within(at.back(), problem.x.shape.back()));
  };
  return padded;
}

void build_simd(Recipe& recipe, const ConvProblem& original, const Config& config) {
  const ConvProblem problem = joins_taps(original) ? with_last_axis_padded(original) : original;
  const Index joined = joins_taps(original) ? problem.w.shape.back() : 1;
  const Index channels = problem.group_channels();
  const gemm::Sizes sizes = sizes_of(problem);

  const Input input = gemm::as_float32(problem.x);
  const bool is_usable = input.strided && input.strided->strides[1] == 1;
  const Strided x = is_usable ? *input.strided : arranged(recipe, input, sym::channels_last_order(input.shape.size()));
  const gemm::Segments a{.memory = x.memory,
                         .count = problem.taps() / joined,
                         .length = joined * channels,
                         .start = [&](const Index& group, const Index& pixel, const Index& segment) {
                           const ConvProblem::Read read =
                               problem.input_at(problem.output_at(pixel, 0), group * channels, segment * joined);
                           return gemm::Source::Address{x.index(read.at), read.inside};
                         }};
  const gemm::Panels b = gemm::pack_panels(
      recipe, sizes, config.at("n"),
      [&](const Builder& k, const Index& group, const Index& output, const Index& depth, const Condition& guard) {
        return problem.w.load(k, problem.weight_at(group * sizes.n + output, depth % channels, depth / channels),
                              guard);
      });
  const auto store = [&](const Builder& k, const Index& group, const Index& pixel, const Index& output,
                         const Value& value, const Condition& guard) {
    problem.y.store(k, problem.output_at(pixel, group * sizes.n + output), value, guard);
  };
  gemm::build_simd(recipe, sizes, a, b, store, config);
}

}  // namespace

const Variant<ConvProblem> simd_conv{
    .name = "simd",
    .applies =
        [](const ConvProblem& problem, const Capabilities& capabilities) {
          return gemm::has_simd_product(problem.x.dtype, capabilities) && sizes_of(problem).k > 0;
        },
    .configurations =
        [](const ConvProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::simd_configurations(sizes_of(problem), capabilities, hints);
        },
    .build = build_simd,
};

}  // namespace treadle::kernels
