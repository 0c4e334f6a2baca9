#pragma once

#include "kernels/attention/cached.h"

// Appends one token of each sequence to a cache and attends for it, in one launch where the general way takes three.
namespace treadle::kernels {

/// Each head of queries reads its keys for itself, so this suits only a few short sequences.
bool suits_next_token(Recipe& recipe, const CachedAttentionProblem& problem);

/// `keys` and `values` are the cache's, as [page, head, token, feature].
void attend_for_next_token(Recipe& recipe, const CachedAttentionProblem& problem, const Strided& keys,
                           const Strided& values);

}  // namespace treadle::kernels
