// Each invocation sums its own outputs. It suits depthwise and other narrow groups, where a tile would be mostly empty.
#include <algorithm>

#include "kernels/conv/conv.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

constexpr int most_unrolled = 64;

void build_direct(Recipe& recipe, const ConvProblem& problem, const Config&) {
  const Input x = stored(recipe, problem.x);
  // With the outputs innermost, neighbouring channels read their weights as one vector.
  AxisOrder outputs_last = sym::row_major_order(problem.w.shape.size());
  std::rotate(outputs_last.begin(), outputs_last.begin() + 1, outputs_last.end());
  const Input w = problem.w.constant
                      ? Input::from(arranged(recipe, problem.w, outputs_last), problem.w.shape, outputs_last)
                      : stored(recipe, problem.w);

  const Index channels = problem.group_channels();
  const Index terms = channels * problem.taps();
  const bool unrolls = (terms <= most_unrolled).always() && !recipe.capabilities().slow_compiler;
  for_each_element(recipe, "conv_direct", problem.y.shape, problem.y.order, problem.y.dtype,
                   [&](const Builder& k, const Coordinates& at) {
                     const Variable sum = k.variable(k.value(compute_type(x.dtype), 0));
                     const auto add_term = [&](const Index& term) {
                       const Index channel = term % channels;
                       const ConvProblem::Read read =
                           problem.input_at(at, at[1] / problem.group_outputs() * channels + channel, term / channels);
                       sum.set(fma(x.load(k, read.at, read.inside),
                                   w.load(k, problem.weight_at(at[1], channel, term / channels), true), sum.get()));
                     };
                     k.loop(terms, add_term, unrolls ? kernel::LoopHint::unroll : kernel::LoopHint::none);
                     problem.y.store(k, at, sum.get(), true);
                   });
}

}  // namespace

const Variant<ConvProblem> direct_conv{
    .name = "direct",
    .applies = [](const ConvProblem&, const Capabilities&) -> Condition { return true; },
    .preferred =
        [](const ConvProblem& problem, const Capabilities&) {
          const Index terms = problem.group_channels() * problem.taps();
          return terms <= 0 || (problem.group_outputs() <= 4 && (problem.groups > 1 || terms <= most_unrolled));
        },
    .build = build_direct,
};

}  // namespace treadle::kernels
