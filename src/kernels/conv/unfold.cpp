// Copies each window into a row, and multiplies matrices. With very few channels, as in an image, that costs less than
// padding every tap's channels to a whole vector, as long as the windows hardly overlap.
#include "kernels/conv/conv.h"
#include "kernels/matmul/matmul.h"

namespace treadle::kernels {
namespace {

void build(Recipe& recipe, const ConvProblem& problem, const Config&) {
  const Index pixels = sym::product(problem.pixel_shape());
  const Index channels = problem.group_channels();
  const Index terms = problem.taps() * channels;
  const DType dtype = problem.x.dtype;
  const Input windows{dtype,
                      {pixels, terms},
                      {0, 1},
                      std::nullopt,
                      problem.x.constant,
                      [&](const Builder& k, const Coordinates& at, const Condition& guard) {
                        const ConvProblem::Read read =
                            problem.input_at(problem.output_at(at[0], 0), at[1] % channels, at[1] / channels);
                        return problem.x.load(k, read.at, guard && read.inside);
                      }};
  const Input weights{dtype,
                      {terms, problem.group_outputs()},
                      {1, 0},
                      std::nullopt,
                      problem.w.constant,
                      [&](const Builder& k, const Coordinates& at, const Condition& guard) {
                        return problem.w.load(k, problem.weight_at(at[1], at[0] % channels, at[0] / channels), guard);
                      }};
  const Output products{dtype,
                        {pixels, problem.group_outputs()},
                        {0, 1},
                        true,
                        [&](const Builder& k, const Coordinates& at, const Value& value, const Condition& guard) {
                          problem.y.store(k, problem.output_at(at[0], at[1]), value, guard);
                        }};
  matmul(recipe, {windows, weights, products, problem.tf32});
}

Condition is_preferred(const ConvProblem& problem, const Capabilities& capabilities) {
  int64_t window_spacing = 1;
  for (const ConvAxis& axis : problem.axes) window_spacing *= axis.stride;
  return !capabilities.simd_loops && problem.group_channels() * 2 <= gemm::run_length(problem.x.dtype) &&
         problem.taps() <= 3 * window_spacing;
}

}  // namespace

const Variant<ConvProblem> unfold_conv{
    .name = "unfold",
    .applies =
        [](const ConvProblem& problem, const Capabilities& capabilities) {
          const Index terms = problem.taps() * problem.group_channels();
          const Index copied = sym::product(problem.pixel_shape()) * round_up(terms, gemm::run_length(problem.x.dtype));
          return problem.groups == 1 && terms > 0 &&
                 copied <= capabilities.max_buffer_bytes / byte_width(problem.x.dtype);
        },
    .preferred = is_preferred,
    .build = build,
};

}  // namespace treadle::kernels
