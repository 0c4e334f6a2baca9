#pragma once

#include <array>

#include "kernels/attention/query_rows.h"

namespace treadle::kernels {

/// The gradients of an attention's queries, keys and values, with the scores kept on chip. It must `fits_fragments`,
/// and have queries and keys, but no cap, lengths or pages.
struct AttentionGradientProblem {
  AttentionProblem forward;  ///< Its result takes the gradient of the queries.
  Input cotangent;           ///< In the shape of the true result.
  Input attended;            ///< The true result.
  Output keys;
  Output values;
};

void attention_gradient(Recipe& recipe, const AttentionGradientProblem& problem);

/// The sum of the cotangent times the true result, for each of a lane's two rows among the 16 from `first_row` on.
std::array<Value, 2> agreements(const Builder& k, const AttentionGradientProblem& problem, const QueryRows& rows,
                                const Index& first_row);

extern const Variant<AttentionGradientProblem> warpgroup_attention_gradient;

}  // namespace treadle::kernels
