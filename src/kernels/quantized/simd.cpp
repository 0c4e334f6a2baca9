// The quantised product on a device with SIMD loops.
#include "ir/simd.h"

#include "base/math.h"
#include "kernels/gemm/simd.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/quantized/packed_weights.h"

namespace treadle::kernels {
namespace {

/// Every tile decodes its panel anew, so the tallest come first wherever the panels alone keep the threads busy.
std::vector<Config> tall_configurations(const QuantizedProblem& problem, const Capabilities& capabilities,
                                        sym::Hints& hints) {
  constexpr int64_t most_rows = 128;
  const gemm::Sizes sizes = problem.sizes();
  std::vector<Config> space = gemm::fixed_width_configurations(sizes, capabilities, hints);
  Config tall = space.front();
  const int64_t m = std::max<int64_t>(hints.bucket(sizes.m), 1);
  const int64_t tiles_down = ceil_div(m, most_rows);
  tall["m"] = static_cast<int>(ceil_div(m, tiles_down));
  const int64_t tiles = tiles_down * sym::constant_of(ceil_div(sizes.n, tall["n"]));
  const bool is_balanced = tiles % capabilities.compute_units == 0 || tiles >= 8 * capabilities.compute_units;
  if (is_balanced && tall != space.front()) space.insert(space.begin(), tall);
  return space;
}

void build_simd_quantized(Recipe& recipe, const QuantizedProblem& problem, const Config& config) {
  const PackedWeights weights(recipe, problem);
  const Strided a = arranged(recipe, gemm::as_float32(problem.a), {0, 1, 2}, problem.block);
  gemm::build_simd_tiles(
      recipe, problem.sizes(), problem.store(), config,
      [&](const Builder& k, const Index& batch, const Index& m, const Condition& has_row, const Index& panel) {
        return ir::quantized_dot(
            weights.padded_depth(), {a.memory.in(k), a.index({batch, m, 0})}, has_row,
            {weights.memory().in(k), weights.start_of(weights.first_panel(problem.matrix_for(k, batch)) + panel),
             weights.format().width},
            weights.format());
      });
}

}  // namespace

const Variant<QuantizedProblem> simd_quantized{
    .name = "simd",
    .applies = [](const QuantizedProblem&, const Capabilities& capabilities) -> Condition {
      return capabilities.simd_loops;
    },
    .configurations = tall_configurations,
    .build = build_simd_quantized,
};

}  // namespace treadle::kernels
