#include "kernels/attention/cached.h"

#include "kernels/attention/next_token.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {

void cached_attention(Recipe& recipe, const CachedAttentionProblem& problem) {
  internal_check(problem.cache.strided.has_value(), "a cache must lie in memory");
  const Input& heads = problem.heads;
  const Memory& memory = problem.cache.strided->memory;
  const Index& features = heads.shape[3];
  const Shape pool{problem.cache.shape[0], problem.cache.shape[2], page_tokens, features};
  const Index head_length = page_tokens * features;
  const Strided values{memory, pool[1] * head_length, {2 * pool[1] * head_length, head_length, features, 1}};
  Strided keys{memory, 0, values.strides};
  // SIMD loops run along the keys.
  if (recipe.capabilities().simd_loops) keys.strides = {values.strides[0], head_length, 1, page_tokens};
  if (suits_next_token(recipe, problem)) return attend_for_next_token(recipe, problem, keys, values);

  const Shape& query_shape = problem.result.shape;
  const AxisOrder by_token{0, 2, 1, 3};
  // Without earlier tokens, keys and values stay beside the queries, where variants that know no pages can read them.
  const bool starts = problem.pages.shape[1] == 0;
  const Shape kept{query_shape[0], starts ? heads.shape[2] : query_shape[1], query_shape[2], features};
  const Strided queries = recipe.scratch(heads.dtype, kept, by_token);
  const AxisOrder row_major = sym::row_major_order(4);
  for_each_element(recipe, "append", heads.shape, row_major, heads.dtype, [&](const Builder& k, const Coordinates& at) {
    const Value element = heads.load(k, at, true);
    queries.memory.in(k).store(queries.index({at[0], at[2], at[1], at[3]}), element, at[2] < kept[1]);
    const Value given = problem.slots.load(k, {at[0], at[1]}, true);
    const Index slot_count = pool[0] * page_tokens;
    const Index slot = k.index(clamp(given, 0, slot_count - 1), slot_count);
    Index head = at[2] - query_shape[1];
    for (const Strided& part : {keys, values}) {
      memory.in(k).store(part.index({slot / page_tokens, head, slot % page_tokens, at[3]}), element,
                         k.condition(given >= 0) && within(head, pool[1]));
      head = head - pool[1];
    }
  });
  if (starts) {
    const auto beside = [&](const Index& first_head) {
      return Input::from({queries.memory, first_head * features, queries.strides},
                         {kept[0], pool[1], kept[2], features}, by_token);
    };
    return attention(recipe, {.queries = Input::from(queries, query_shape, by_token),
                              .keys = beside(query_shape[1]),
                              .values = beside(query_shape[1] + pool[1]),
                              .result = problem.result,
                              .options = problem.options});
  }
  attention(recipe, {.queries = Input::from(queries, query_shape, by_token),
                     .keys = Input::from(keys, pool, row_major),
                     .values = Input::from(values, pool, row_major),
                     .lengths = problem.lengths,
                     .pages = problem.pages,
                     .result = problem.result,
                     .options = problem.options});
}

}  // namespace treadle::kernels
