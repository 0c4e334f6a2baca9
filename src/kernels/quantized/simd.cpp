// The quantised product on a device with SIMD loops.
#include "ir/simd.h"

#include "kernels/gemm/simd.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/quantized/packed_weights.h"

namespace treadle::kernels {
namespace {

void build_simd_quantized(Recipe& recipe, const QuantizedProblem& problem, const Config& config) {
  const PackedWeights weights(recipe, problem);
  const Strided a = arranged(recipe, gemm::as_float32(problem.a), {0, 1}, problem.block);
  gemm::build_simd_tiles(
      recipe, problem.sizes(), problem.store(), config,
      [&](const Builder& k, const Index& /*batch*/, const Index& m, const Condition& has_row, const Index& panel) {
        return ir::quantized_dot(weights.padded_depth(), {a.memory.in(k), a.index({m, 0})}, has_row,
                                 {weights.memory().in(k), weights.start_of(panel), weights.format().width},
                                 weights.format());
      });
}

}  // namespace

const Variant<QuantizedProblem> simd_quantized{
    .name = "simd",
    .applies = [](const QuantizedProblem&, const Capabilities& capabilities) -> Condition {
      return capabilities.simd_loops;
    },
    .configurations =
        [](const QuantizedProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::fixed_width_configurations(problem.sizes(), capabilities, hints);
        },
    .build = build_simd_quantized,
};

}  // namespace treadle::kernels
