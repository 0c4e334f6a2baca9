// With very few channels, as in an image, padding each tap's channels to a whole vector wastes most of the work. So the
// window's inner axes are first copied into the channels, which leaves a convolution along one axis, or along none.
#include <algorithm>

#include "kernels/conv/conv.h"

namespace treadle::kernels {
namespace {

/// Unfolding an axis copies each element once for every window that holds it, so the outermost stays unless its windows
/// hardly overlap.
size_t kept_axes(const ConvProblem& problem) {
  const bool overlaps = (problem.w.shape[2] * 2 > problem.axes[0].stride * 3).always();
  return overlaps && problem.axes.size() > 1 ? 1 : 0;
}

Shape unfolded_window(const ConvProblem& problem) {
  return {problem.w.shape.begin() + 2 + kept_axes(problem), problem.w.shape.end()};
}

Shape unfolded_input_shape(const ConvProblem& problem) {
  Shape shape = problem.y.shape;
  shape[1] = sym::product(unfolded_window(problem)) * problem.group_channels();
  if (kept_axes(problem) == 1) shape[2] = problem.x.shape[2];
  return shape;
}

void build_unfold(Recipe& recipe, const ConvProblem& problem, const Config&) {
  const size_t first = 2 + kept_axes(problem);
  const Index channels = problem.group_channels();
  const auto offsets_of = [&](const Index& channel) {
    return sym::unflatten(channel / channels, unfolded_window(problem));
  };

  ConvProblem unfolded = problem;
  unfolded.x = {problem.x.dtype,
                unfolded_input_shape(problem),
                sym::channels_last_order(problem.x.shape.size()),
                std::nullopt,
                problem.x.constant,
                [&](const Builder& k, Coordinates at, Condition guard) {
                  const Coordinates offsets = offsets_of(at[1]);
                  at[1] = at[1] % channels;
                  for (size_t i = first; i < at.size(); ++i) {
                    const ConvAxis& axis = problem.axes[i - 2];
                    at[i] = at[i] * axis.stride + offsets[i - first] * axis.dilation - axis.pad_before;
                    guard = guard && within(at[i], problem.x.shape[i]);
                  }
                  return problem.x.load(k, at, guard);
                }};
  unfolded.w.strided.reset();
  unfolded.w.shape[1] = unfolded.x.shape[1];
  unfolded.w.load = [&](const Builder& k, Coordinates at, const Condition& guard) {
    std::ranges::copy(offsets_of(at[1]), at.begin() + first);
    at[1] = at[1] % channels;
    return problem.w.load(k, at, guard);
  };
  for (size_t i = first; i < problem.w.shape.size(); ++i) {
    unfolded.w.shape[i] = 1;
    unfolded.axes[i - 2] = {};
  }
  conv(recipe, unfolded);
}

}  // namespace

const Variant<ConvProblem> unfold_conv{
    .name = "unfold",
    .applies =
        [](const ConvProblem& problem, const Capabilities& capabilities) {
          Shape copied = unfolded_input_shape(problem);
          copied[1] = round_up(copied[1], gemm::run_length(problem.x.dtype));
          return problem.groups == 1 && problem.group_channels() > 0 && sym::product(unfolded_window(problem)) > 1 &&
                 sym::product(copied) <= capabilities.max_buffer_bytes / byte_width(problem.x.dtype);
        },
    .preferred =
        [](const ConvProblem& problem, const Capabilities& capabilities) {
          return !capabilities.simd_loops && problem.group_channels() * 2 <= gemm::run_length(problem.x.dtype) &&
                 sym::product(unfolded_window(problem)) <= 16 * problem.axes.back().stride;
        },
    .build = build_unfold,
};

}  // namespace treadle::kernels
