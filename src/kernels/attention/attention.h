#pragma once

#include "kernels/family.h"

namespace treadle::kernels {

struct AttentionOptions {
  double scale = 1;
  double softcap = 0;             ///< If positive, a scaled product x becomes softcap * tanh(x / softcap).
  bool causal = false;            ///< The last query sees every key, and each query before it one fewer.
  int64_t window = 0;             ///< If positive, a causal query sees only the last so many of those keys.
  int group = 1;                  ///< So many neighbouring heads of queries share one head of keys and values.
  bool zero_when_masked = false;  ///< A query that sees no key gives zeros, and not NaN.
  bool bias_replaces = false;     ///< A bias other than 0 takes the place of the score, whatever that is.
};

/// softmax(scale * queries * keys^T + bias) * values. Each is [..., tokens, features], and the bias is [..., queries,
/// keys]. The leading axes are the same, but that in the last of them, keys and values have one head for each group.
struct AttentionProblem {
  Input queries;
  Input keys;
  Input values;
  std::optional<Input> bias;
  /// Integers, over the leading axes of the keys: how many of them exist. The memory of the rest may hold anything.
  std::optional<Input> lengths;
  /// Integers [sequence, page], which need `lengths`. Queries are then [sequence, head, token, feature], keys and
  /// values are [page, head, token, feature], and a sequence has the tokens of its pages, one page after another.
  std::optional<Input> pages;
  Output result;
  AttentionOptions options;

  Shape batch_shape() const { return {queries.shape.begin(), queries.shape.end() - 2}; }
  Shape key_batch_shape() const;
  const Index& query_count() const { return queries.shape.end()[-2]; }
  Index key_count() const { return keys.shape.end()[-2] * (pages ? pages->shape[1] : 1); }
  /// The queries that read one matrix of keys.
  Index grouped_queries() const { return query_count() * options.group; }

  /// A position in the queries, the bias or the result.
  Coordinates at(const Index& batch, const Index& row, const Index& column) const;
  /// A position in the keys or the values.
  Coordinates key_at(const Builder& k, const Index& key_batch, const Index& key, const Index& feature) const;

  /// Whether keys and values each have a constant number of features, from 1 to `most`.
  bool has_features_up_to(int most) const;
};

void attention(Recipe& recipe, const AttentionProblem& problem);
runtime::ProblemKey attention_key(const AttentionProblem& problem, bool tf32);

/// The same problem, with keys and values that look their pages up as they are loaded. It refers to `problem`.
AttentionProblem without_pages(const AttentionProblem& problem);

/// Whether the problem's type and features suit matrix fragments of known layout.
bool fits_fragments(const AttentionProblem& problem, const Capabilities& capabilities);

/// Queries, keys or values in memory, where each token's features are whole aligned runs of `run`. It may be a copy.
Strided token_rows(Recipe& recipe, const Input& input, int run);

extern const Variant<AttentionProblem> warpgroup_attention;
extern const Variant<AttentionProblem> mma_attention;
extern const Variant<AttentionProblem> simd_attention;
extern const Variant<AttentionProblem> tiled_attention;
extern const Variant<AttentionProblem> products_attention;

}  // namespace treadle::kernels
