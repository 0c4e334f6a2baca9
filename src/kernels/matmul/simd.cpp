// Matmul on a device with SIMD loops.
#include "kernels/gemm/simd.h"

#include "kernels/matmul/matmul.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

gemm::Segments rows_of_a(Recipe& recipe, const MatmulProblem& problem) {
  const Strided a = *stored(recipe, gemm::as_float32(problem.a)).strided;
  return {.memory = a.memory,
          .length = problem.sizes().k,
          .step = a.strides.back(),
          .start = [a, &problem](const Index& batch, const Index& m, const Index& /*segment*/) {
            return gemm::Source::Address{a.index(problem.at(batch, m, 0)), true};
          }};
}

/// Packing pays once a panel is read by many rows and is too spread out to stay in the cache.
bool reads_b_in_place(Recipe& recipe, const MatmulProblem& problem, int width) {
  const Input& b = problem.b;
  const gemm::Sizes sizes = problem.sizes();
  if (b.constant || b.dtype != DType::f32 || !b.strided || b.strided->strides.back() != 1 ||
      !is_multiple(sizes.n, width))
    return false;
  return recipe.hints().decide(sizes.m <= 32 || sizes.k <= 128 || sizes.n == width);
}

gemm::Panels panels_of_b(Recipe& recipe, const MatmulProblem& problem, int width) {
  const Input& b = problem.b;
  const Shape stack(b.shape.begin(), b.shape.end() - 2);
  if (reads_b_in_place(recipe, problem, width)) {
    return {b.strided->memory, b.strided->strides.end()[-2],
            [&b, stack, width](const Index& batch, const Index& panel) {
              Coordinates at = sym::unflatten(batch, stack);
              at.insert(at.end(), {0, panel * width});
              return b.strided->index(at);
            }};
  }
  // A matrix that is repeated along a batch axis is packed once.
  Shape distinct = stack;
  for (size_t axis = 0; axis < distinct.size(); ++axis) {
    if (b.strided && b.strided->strides[axis] == 0) distinct[axis] = 1;
  }
  gemm::Sizes sizes = problem.sizes();
  sizes.batch = sym::product(distinct);
  gemm::Panels panels = gemm::pack_panels(
      recipe, sizes, width,
      [&](const Builder& k, const Index& matrix, const Index& n, const Index& depth, const Condition& guard) {
        Coordinates at = sym::unflatten(matrix, distinct);
        at.insert(at.end(), {depth, n});
        return b.load(k, at, guard);
      });
  panels.start = [start = panels.start, distinct, stack](const Index& batch, const Index& panel) {
    Coordinates at = sym::unflatten(batch, stack);
    for (size_t axis = 0; axis < at.size(); ++axis) {
      if (distinct[axis] == 1) at[axis] = 0;
    }
    return start(sym::flatten(at, distinct), panel);
  };
  return panels;
}

void build_simd(Recipe& recipe, const MatmulProblem& problem, const Config& config) {
  const auto store = [&](const Builder& k, const Index& batch, const Index& m, const Index& n, const Value& value,
                         const Condition& guard) { problem.c.store(k, problem.at(batch, m, n), value, guard); };
  const gemm::Segments a = rows_of_a(recipe, problem);
  gemm::Panels b = panels_of_b(recipe, problem, config.at("n"));
  b.matrix = [&](const Builder& k, const Index& batch) { return problem.matrix_of_b(k, batch); };
  gemm::build_simd(recipe, problem.sizes(), a, b, store, config);
}

}  // namespace

const Variant<MatmulProblem> simd_matmul{
    .name = "simd",
    .applies =
        [](const MatmulProblem& problem, const Capabilities& capabilities) {
          return gemm::has_simd_product(problem.a.dtype, capabilities) && problem.sizes().k > 0;
        },
    .preferred = [](const MatmulProblem& problem, const Capabilities&) -> Condition {
      // A single column would leave the lanes idle, and a single row does not repay packing in every run.
      const gemm::Sizes sizes = problem.sizes();
      const bool runs_along_n = problem.b.strided && problem.b.strided->strides.back() == 1;
      return !(sizes.n <= 1).always() && (problem.b.constant || runs_along_n || !(sizes.m <= 1).always());
    },
    .configurations = [](const MatmulProblem& problem, const Capabilities& capabilities,
                         sym::Hints& hints) { return gemm::simd_configurations(problem.sizes(), capabilities, hints); },
    .build = build_simd,
};

}  // namespace treadle::kernels
