// The tiled products of `gemm`, whose loads decode the weights on their way to shared memory.
#include <algorithm>

#include "base/math.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/quantized/packed_weights.h"

namespace treadle::kernels {
namespace {

gemm::Problem as_gemm(Recipe& recipe, const QuantizedProblem& problem) {
  const PackedWeights weights(recipe, problem);
  const Strided a = arranged(recipe, problem.a, {0, 1, 2}, gemm::run_length(problem.a.dtype));
  const auto address = [a](const Index& batch, const Index& m, const Index& depth) {
    return gemm::Source::Address{a.index({batch, m, depth}), true};
  };
  const auto weight = [weights, &problem](const Builder& k, const Index& batch, const Index& n, const Index& depth,
                                          const Condition& guard) {
    const Index column = weights.first_panel(problem.matrix_for(k, batch)) * weights.format().width + n;
    // Where the guard fails, the scale is zero.
    return weights.unscaled(k, column, depth, guard) * weights.scale(k, column, depth, guard);
  };
  return {problem.sizes(), gemm::Source::in_memory(a.memory, true, address), {.load = weight}, problem.store()};
}

/// Each row of tiles decodes the weights again, so a higher tile repays leaving some compute units idle.
std::vector<Config> decoding_configurations(const QuantizedProblem& problem, const Capabilities& capabilities,
                                            sym::Hints& hints) {
  const gemm::Sizes sizes = problem.sizes();
  std::vector<Config> space = gemm::mma_configurations(sizes, capabilities, hints);
  const int64_t m = hints.bucket(sizes.m);
  const int64_t tiles = hints.bucket(sizes.batch) * ceil_div(m, 64) * ceil_div(hints.bucket(sizes.n), 64);
  const auto higher = std::ranges::find_if(space, [&](const Config& config) {
    return config.at("m") == 64 && config.at("n") == 64 && 2 * tiles * config.at("parts") >= capabilities.compute_units;
  });
  if (m > 32 && space.front().at("m") < 64 && higher != space.end()) std::iter_swap(space.begin(), higher);
  return space;
}

}  // namespace

const Variant<QuantizedProblem> mma_quantized{
    .name = "mma",
    .applies = [](const QuantizedProblem& problem, const Capabilities& capabilities) -> Condition {
      return gemm::matrix_shape_for(problem.sizes(), capabilities).has_value();
    },
    .configurations = decoding_configurations,
    .build = [](Recipe& recipe, const QuantizedProblem& problem,
                const Config& config) { gemm::build_mma(recipe, as_gemm(recipe, problem), config); },
};

const Variant<QuantizedProblem> plain_quantized{
    .name = "plain",
    .applies = [](const QuantizedProblem&, const Capabilities&) -> Condition { return true; },
    .configurations =
        [](const QuantizedProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::plain_configurations(problem.sizes(), capabilities, hints);
        },
    .build = [](Recipe& recipe, const QuantizedProblem& problem,
                const Config& config) { gemm::build_plain(recipe, as_gemm(recipe, problem), config); },
};

}  // namespace treadle::kernels
