#include "kernels/quantized/quantized.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/problem_key.h"

namespace treadle::kernels {
namespace {

/// The problem for `count` of the columns.
QuantizedProblem with_columns(QuantizedProblem problem, int64_t first, int64_t count) {
  const auto narrow = [&](Input& input) {
    input.shape[1] = count;
    input.strided.reset();
    input.load = [load = input.load, first](const Builder& k, const Coordinates& at, const Condition& guard) {
      return load(k, {at[0], at[1] + first, at[2]}, guard);
    };
  };
  narrow(problem.codes);
  narrow(problem.scales);
  if (problem.zeros) narrow(*problem.zeros);
  problem.c.store = [store = problem.c.store, first](const Builder& k, const Coordinates& at, const Value& value,
                                                     const Condition& guard) {
    store(k, {at[0], at[1], at[2] + first}, value, guard);
  };
  return problem;
}

}  // namespace

Index QuantizedProblem::matrix_for(const Builder& k, const Index& batch) const {
  if (!picks) return 0;
  // Tiles may overhang the batch.
  const Value pick = picks->load(k, {min(batch, a.shape[0] - 1)}, true);
  return k.index(clamp(pick, 0, codes.shape[0] - 1), codes.shape[0]);
}

gemm::Store QuantizedProblem::store() const {
  return [this](const Builder& k, const Index& batch, const Index& m, const Index& n, const Value& value,
                const Condition& guard) { c.store(k, {batch, m, n}, value, guard); };
}

void quantized_matmul(Recipe& recipe, const QuantizedProblem& problem) {
  const int64_t columns = sym::constant_of(problem.codes.shape[1]);
  const int64_t column_bytes = sym::constant_of(problem.scales.shape[0] * problem.scales.shape[2]) *
                               (int64_t{problem.block} * problem.bits / 8 + 8);
  // Half of what a buffer holds leaves room for padding and tables.
  const int64_t most_columns =
      floor_power_of_two(std::max<int64_t>(recipe.capabilities().max_buffer_bytes / 2 / column_bytes, 1));
  for (int64_t first = 0; first < columns; first += most_columns) {
    const QuantizedProblem part = with_columns(problem, first, std::min(most_columns, columns - first));
    const gemm::Sizes sizes = part.sizes();
    build_best(recipe, "quantized", part,
               {&simd_quantized, &terms_quantized, &stream_quantized, &mma_quantized, &plain_quantized},
               {formatted("{} {}{}", key_part(part.a, part.tf32), part.table ? "table" : "linear",
                          part.picks ? " picked" : ""),
                {{"bits", part.bits},
                 {"block", part.block},
                 {"batch", sizes.batch},
                 {"m", sizes.m},
                 {"n", sizes.n},
                 {"k", sizes.k}}});
  }
}

}  // namespace treadle::kernels
