#include "kernels/attention/attention.h"

#include <algorithm>

#include "kernels/pointwise/pointwise.h"
#include "kernels/problem_key.h"

namespace treadle::kernels {
namespace {

Coordinates in_stack(const Shape& stack, const Index& batch, const Index& row, const Index& column) {
  Coordinates position = sym::unflatten(batch, stack);
  position.insert(position.end(), {row, column});
  return position;
}

runtime::ProblemKey attention_key(const AttentionProblem& problem, bool tf32) {
  const AttentionOptions& options = problem.options;
  runtime::ProblemKey key{
      formatted("{}{}{}{}{}", key_part(problem.queries, tf32), options.causal ? " causal" : "",
                problem.bias ? " bias" : "", problem.lengths ? " lengths" : "", options.softcap > 0 ? " capped" : ""),
      {{"batch", sym::product(problem.key_batch_shape())},
       {"group", options.group},
       {"queries", problem.query_count()},
       {"keys", problem.key_count()},
       {"key_features", problem.keys.shape.back()},
       {"value_features", problem.values.shape.back()}}};
  if (options.window > 0) key.sizes.emplace_back("window", options.window);
  return key;
}

}  // namespace

Coordinates AttentionProblem::at(const Index& batch, const Index& row, const Index& column) const {
  return in_stack(batch_shape(), batch, row, column);
}

Coordinates AttentionProblem::key_at(const Index& key_batch, const Index& key, const Index& feature) const {
  return in_stack(key_batch_shape(), key_batch, key, feature);
}

bool AttentionProblem::has_features_up_to(int most) const {
  const auto fits = [&](const Index& features) { return features.constant() && within(features - 1, most).always(); };
  return fits(keys.shape.back()) && fits(values.shape.back());
}

bool fits_fragments(const AttentionProblem& problem, const Capabilities& capabilities) {
  const DType dtype = problem.queries.dtype;
  return bit_width(dtype) == 16 && problem.has_features_up_to(128) && capabilities.known_fragment_layout &&
         capabilities.max_shared_bytes >= 48 << 10 &&
         std::ranges::count(capabilities.matrix_shapes, kernel::MatrixShape{16, 16, 16, dtype}) != 0;
}

Strided token_rows(Recipe& recipe, const Input& input, int run) {
  const bool usable = input.strided && input.strided->is_aligned_along(input.shape.size() - 1, run) &&
                      is_multiple(input.shape.back(), run);
  return usable ? *input.strided : arranged(recipe, input, sym::row_major_order(input.shape.size()), run);
}

void attention(Recipe& recipe, const AttentionProblem& problem) {
  build_best(recipe, "attention", problem,
             {&warpgroup_attention, &mma_attention, &simd_attention, &tiled_attention, &products_attention},
             attention_key(problem, recipe.options().tf32));
}

}  // namespace treadle::kernels
