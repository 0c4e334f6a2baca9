// The gradient of the weights is a matrix product for each group: m counts outputs, n the taps and then their channels,
// and k the pixels.
#include "kernels/conv/conv.h"
#include "kernels/matmul/matmul.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

using WeightsVariant = Variant<ConvWeightsProblem>;

/// The channels of a tap are padded to `multiple`.
gemm::Sizes weight_sizes(const ConvWeightsProblem& problem, int multiple) {
  const ConvProblem& conv = problem.forward;
  return {conv.groups,
          conv.group_outputs(),
          conv.taps() * round_up(conv.group_channels(), multiple),
          sym::product(conv.pixel_shape()),
          conv.x.dtype,
          conv.tf32};
}

gemm::Sizes padded_sizes(const ConvWeightsProblem& problem) {
  return weight_sizes(problem, gemm::run_length(problem.cotangent.dtype));
}

gemm::Store weight_store(const ConvWeightsProblem& problem, const Index& padded) {
  return [&, padded](const Builder& k, const Index& group, const Index& output, const Index& column, const Value& value,
                     const Condition& guard) {
    const ConvProblem& conv = problem.forward;
    problem.weights.store(k, conv.weight_at(group * conv.group_outputs() + output, column % padded, column / padded),
                          value, guard && column % padded < conv.group_channels());
  };
}

Value load_cotangent(const Builder& k, const ConvWeightsProblem& problem, const Index& group, const Index& output,
                     const Index& pixel, const Condition& guard) {
  const ConvProblem& conv = problem.forward;
  return problem.cotangent.load(k, conv.output_at(pixel, group * conv.group_outputs() + output), guard);
}

Value load_tap(const Builder& k, const ConvProblem& conv, const Index& group, const Index& column, const Index& pixel,
               const Condition& guard) {
  const Index channels = conv.group_channels();
  const ConvProblem::Read read =
      conv.input_at(conv.output_at(pixel, 0), group * channels + column % channels, column / channels);
  return conv.x.load(k, read.at, guard && read.inside);
}

gemm::Problem weights_as_gemm(Recipe& recipe, const ConvWeightsProblem& problem) {
  const ConvProblem& conv = problem.forward;
  const int run = gemm::run_length(conv.x.dtype);
  const Index channels = round_up(conv.group_channels(), run);
  const Index outputs = round_up(conv.group_outputs(), run);
  const Strided x = in_channel_runs(recipe, conv.x, conv.groups);
  const Strided y = in_channel_runs(recipe, problem.cotangent, conv.groups);
  const auto in_y = [=, &conv](const Index& group, const Index& output, const Index& pixel) {
    return gemm::Source::Address{y.index(conv.output_at(pixel, group * outputs + output)), true};
  };
  const auto in_x = [=, &conv](const Index& group, const Index& column, const Index& pixel) {
    const ConvProblem::Read read =
        conv.input_at(conv.output_at(pixel, 0), group * channels + column % channels, column / channels);
    return gemm::Source::Address{x.index(read.at), read.inside};
  };
  return {padded_sizes(problem), gemm::Source::in_memory(y.memory, false, in_y),
          gemm::Source::in_memory(x.memory, false, in_x), weight_store(problem, channels)};
}

/// Each weight is a reduction of its own, which suits groups of a channel or two.
void build_weight_sums(Recipe& recipe, const ConvWeightsProblem& problem, const Config&) {
  const gemm::Sizes sizes = weight_sizes(problem, 1);
  const Shape weights{sizes.n, sizes.batch, sizes.m};
  ReduceProblem sums{sym::product(weights), sizes.k, problem.cotangent.order.back() != 1, sizes.dtype};
  sums.stages.push_back({Reducer::sum, compute_type(sizes.dtype),
                         [&](const Builder& k, const Index& weight, const Index& pixel, auto, const Condition& guard) {
                           const Coordinates at = sym::unflatten(weight, weights);
                           return load_cotangent(k, problem, at[1], at[2], pixel, guard) *
                                  load_tap(k, problem.forward, at[1], at[0], pixel, guard);
                         }});
  sums.store_row = [&](const Builder& k, const Index& weight, ReduceProblem::Results results, const Condition& guard) {
    const Coordinates at = sym::unflatten(weight, weights);
    weight_store(problem, problem.forward.group_channels())(k, at[1], at[2], at[0], results[0], guard);
  };
  reduce(recipe, sums);
}

/// Copies the windows out, for a matrix product of any kind.
void build_unfolded_weights(Recipe& recipe, const ConvWeightsProblem& problem, const Config&) {
  const gemm::Sizes sizes = weight_sizes(problem, 1);
  const Input y{.dtype = sizes.dtype,
                .shape = {sizes.batch, sizes.m, sizes.k},
                .order = {0, 1, 2},
                .load = [&](const Builder& k, const Coordinates& at, const Condition& guard) {
                  return load_cotangent(k, problem, at[0], at[1], at[2], guard);
                }};
  const Input x{.dtype = sizes.dtype,
                .shape = {sizes.batch, sizes.k, sizes.n},
                .order = {0, 1, 2},
                .load = [&](const Builder& k, const Coordinates& at, const Condition& guard) {
                  return load_tap(k, problem.forward, at[0], at[2], at[1], guard);
                }};
  const gemm::Store store = weight_store(problem, problem.forward.group_channels());
  const Output w{.dtype = sizes.dtype,
                 .shape = {sizes.batch, sizes.m, sizes.n},
                 .order = {0, 1, 2},
                 .store = [&](const Builder& k, const Coordinates& at, const Value& value,
                              const Condition& guard) { store(k, at[0], at[1], at[2], value, guard); },
                 .has_epilogue = true};
  matmul(recipe, {y, x, w, sizes.tf32});
}

const WeightsVariant direct_weights{
    .name = "direct",
    .applies = [](const ConvWeightsProblem&, const Capabilities&) -> Condition { return true; },
    .preferred =
        [](const ConvWeightsProblem& problem, const Capabilities&) {
          return problem.forward.group_channels() * problem.forward.group_outputs() <= 4 ||
                 padded_sizes(problem).k <= 0;
        },
    .build = build_weight_sums,
};

const WeightsVariant unfolded_weights{
    .name = "unfold",
    .applies =
        [](const ConvWeightsProblem& problem, const Capabilities& capabilities) {
          const gemm::Sizes sizes = weight_sizes(problem, 1);
          return sizes.batch * sizes.k * round_up(sizes.n, 64) <=
                 capabilities.max_buffer_bytes / byte_width(compute_type(sizes.dtype));
        },
    .preferred = [](const ConvWeightsProblem&, const Capabilities& capabilities) -> Condition {
      return capabilities.simd_loops;
    },
    .build = build_unfolded_weights,
};

const WeightsVariant mma_weights{
    .name = "mma",
    .applies = [](const ConvWeightsProblem& problem, const Capabilities& capabilities) -> Condition {
      return gemm::matrix_shape_for(padded_sizes(problem), capabilities).has_value();
    },
    .configurations =
        [](const ConvWeightsProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::mma_configurations(padded_sizes(problem), capabilities, hints);
        },
    .build = [](Recipe& recipe, const ConvWeightsProblem& problem,
                const Config& config) { gemm::build_mma(recipe, weights_as_gemm(recipe, problem), config); },
};

const WeightsVariant plain_weights{
    .name = "plain",
    .applies = [](const ConvWeightsProblem&, const Capabilities&) -> Condition { return true; },
    .configurations =
        [](const ConvWeightsProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::plain_configurations(padded_sizes(problem), capabilities, hints);
        },
    .build = [](Recipe& recipe, const ConvWeightsProblem& problem,
                const Config& config) { gemm::build_plain(recipe, weights_as_gemm(recipe, problem), config); },
};

}  // namespace

void conv_weights(Recipe& recipe, const ConvWeightsProblem& problem) {
  build_best(recipe, "conv_weights", problem, {&direct_weights, &unfolded_weights, &mma_weights, &plain_weights},
             conv_key(problem.forward));
}

}  // namespace treadle::kernels
