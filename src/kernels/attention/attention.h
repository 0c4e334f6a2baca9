#pragma once

#include "kernels/family.h"

namespace treadle::kernels {

struct AttentionOptions {
  double scale = 1;
  bool causal = false;            ///< The last query sees every key, and each query before it one fewer.
  bool zero_when_masked = false;  ///< A query that sees no key gives zeros, and not NaN.
};

/// softmax(scale * queries * keys^T + bias) * values. Each is [..., tokens, features], with the same leading axes, and
/// the bias is [..., queries, keys].
struct AttentionProblem {
  Input queries;
  Input keys;
  Input values;
  std::optional<Input> bias;
  Output result;
  AttentionOptions options;

  Shape batch_shape() const { return {queries.shape.begin(), queries.shape.end() - 2}; }
  const Index& query_count() const { return queries.shape.end()[-2]; }
  const Index& key_count() const { return keys.shape.end()[-2]; }
  Coordinates at(const Index& batch, const Index& row, const Index& column) const;
};

/// Whether `attention` serves this type and these numbers of features. Elsewhere it is two products and a softmax.
bool has_fused_attention(DType dtype, const Index& key_features, const Index& value_features,
                         const Capabilities& capabilities);

void attention(Recipe& recipe, const AttentionProblem& problem);

extern const Variant<AttentionProblem> warpgroup_attention;
extern const Variant<AttentionProblem> mma_attention;

}  // namespace treadle::kernels
