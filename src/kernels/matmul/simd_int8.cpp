// Matmul of int8 on a device with SIMD loops, which multiplies two steps of the depth at once.
#include "ir/simd.h"
#include "kernels/gemm/simd.h"
#include "kernels/matmul/matmul.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

/// [batch, panel, pair of steps, column in the panel]
Strided panels_of_pairs(Recipe& recipe, const MatmulProblem& problem, int width) {
  const gemm::Sizes sizes = problem.sizes();
  const Shape shape{sizes.batch, ceil_div(sizes.n, width), ceil_div(sizes.k, 2), width};
  return materialize(recipe, DType::u16, shape, [&](const Builder& k, const Coordinates& at) {
    const Index n = at[1] * width + at[3];
    const auto byte = [&](const Index& depth) {
      const Condition exists = gemm::in_tiled_range(n, sizes.n, width) && gemm::in_tiled_range(depth, sizes.k, 2);
      return problem.b.load(k, problem.at(at[0], depth, n), exists) & 0xFF;
    };
    return byte(at[2] * 2) | byte(at[2] * 2 + 1) << 8;
  });
}

void build_pairwise(Recipe& recipe, const MatmulProblem& problem, const Config& config) {
  const gemm::Sizes sizes = problem.sizes();
  const int width = config.at("n");
  Input widened = problem.a;
  widened.dtype = DType::i16;
  widened.strided.reset();
  const Strided a = arranged(recipe, widened, sym::row_major_order(widened.shape.size()), 2);
  const Strided b = panels_of_pairs(recipe, problem, width);
  gemm::build_simd_tiles(
      recipe, sizes, problem.store(), config,
      [&](const Builder& k, const Index& batch, const Index& m, const Condition& has_row, const Index& panel) {
        return ir::pairwise_dot(ceil_div(sizes.k, 2), {a.memory.in(k), a.index(problem.at(batch, m, 0)), 2}, has_row,
                                {b.memory.in(k), b.index({batch, panel, 0, 0}), width}, width);
      });
}

}  // namespace

const Variant<MatmulProblem> simd_int8_matmul{
    .name = "simd_int8",
    .applies =
        [](const MatmulProblem& problem, const Capabilities& capabilities) {
          return (capabilities.simd_loops && problem.a.dtype == DType::i8) && problem.sizes().k > 0;
        },
    .configurations =
        [](const MatmulProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::fixed_width_configurations(problem.sizes(), capabilities, hints);
        },
    .build = build_pairwise,
};

}  // namespace treadle::kernels
