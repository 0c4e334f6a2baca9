#pragma once

#include "kernels/attention/attention.h"

namespace treadle::kernels {

/// The gradients of an attention's queries, keys and values, with the scores kept on chip. It must `fits_fragments`,
/// and have queries and keys, but no cap, lengths or pages.
struct AttentionGradientProblem {
  AttentionProblem forward;  ///< Its result takes the gradient of the queries.
  Input cotangent;           ///< In the shape of the true result.
  Input agreement;           ///< Float32 [..., queries, 1]: the sum of the cotangent times the true result.
  Output keys;
  Output values;
};

void attention_gradient(Recipe& recipe, const AttentionGradientProblem& problem);

}  // namespace treadle::kernels
