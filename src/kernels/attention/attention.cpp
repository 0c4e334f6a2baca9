#include "kernels/attention/attention.h"

#include <algorithm>

#include "kernels/attention/block_stream.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/problem_key.h"

namespace treadle::kernels {
namespace {

Coordinates in_stack(const Shape& stack, const Index& batch, const Index& row, const Index& column) {
  Coordinates position = sym::unflatten(batch, stack);
  position.insert(position.end(), {row, column});
  return position;
}

/// Where [sequence, head, token, feature] is. Tiles overhang, so the sequence and the token may be out of range.
Coordinates in_pages(const Builder& k, const AttentionProblem& problem, const Coordinates& at) {
  const Shape& table = problem.pages->shape;
  const Shape& pool = problem.keys.shape;
  const Value page = problem.pages->load(k, {min(at[0], table[0] - 1), min(at[2] / pool[2], table[1] - 1)}, true);
  return {k.index(clamp(page, 0, pool[0] - 1), pool[0]), at[1], at[2] % pool[2], at[3]};
}

}  // namespace

runtime::ProblemKey attention_key(const AttentionProblem& problem, bool tf32) {
  const AttentionOptions& options = problem.options;
  runtime::ProblemKey key{formatted("{}{}{}{}{}{}", key_part(problem.queries, tf32), options.causal ? " causal" : "",
                                    problem.bias ? " bias" : "", problem.lengths ? " lengths" : "",
                                    options.softcap > 0 ? " capped" : "", problem.pages ? " paged" : ""),
                          {{"batch", sym::product(problem.key_batch_shape())},
                           {"group", options.group},
                           {"queries", problem.query_count()},
                           {"keys", problem.key_count()},
                           {"key_features", problem.keys.shape.back()},
                           {"value_features", problem.values.shape.back()}}};
  if (options.window > 0) key.sizes.emplace_back("window", options.window);
  return key;
}

Coordinates AttentionProblem::at(const Index& batch, const Index& row, const Index& column) const {
  return in_stack(batch_shape(), batch, row, column);
}

Shape AttentionProblem::key_batch_shape() const {
  return pages ? Shape{pages->shape[0], keys.shape[1]} : Shape(keys.shape.begin(), keys.shape.end() - 2);
}

Coordinates AttentionProblem::key_at(const Builder& k, const Index& key_batch, const Index& key,
                                     const Index& feature) const {
  const Coordinates position = in_stack(key_batch_shape(), key_batch, key, feature);
  return pages ? in_pages(k, *this, position) : position;
}

AttentionProblem without_pages(const AttentionProblem& problem) {
  if (!problem.pages) return problem;
  const auto joined = [&](const Input& paged) {
    return Input{.dtype = paged.dtype,
                 .shape = {problem.pages->shape[0], paged.shape[1], problem.key_count(), paged.shape[3]},
                 .order = sym::row_major_order(4),
                 .load = [&](const Builder& k, const Coordinates& at, const Condition& guard) {
                   return paged.load(k, in_pages(k, problem, at), guard);
                 }};
  };
  AttentionProblem plain = problem;
  plain.keys = joined(problem.keys);
  plain.values = joined(problem.values);
  plain.pages.reset();
  return plain;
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
             {&streaming_attention, &warpgroup_attention, &mma_attention, &simd_attention, &tiled_attention,
              &products_attention},
             attention_key(problem, recipe.options().tf32));
}

}  // namespace treadle::kernels
