#pragma once

#include "kernels/attention/attention.h"

namespace treadle::kernels {

constexpr int page_tokens = 32;

/// See `ops::cached_attention`. The order within a page suits the device, and nothing else reads it.
struct CachedAttentionProblem {
  Input heads;
  Input cache;
  Input pages;
  Input lengths;
  Input slots;
  Output result;
  AttentionOptions options;
};

void cached_attention(Recipe& recipe, const CachedAttentionProblem& problem);

}  // namespace treadle::kernels
