#pragma once

#include "ops/value.h"

namespace treadle::ops {

struct AttentionOptions {
  double scale = 1;
  bool causal = false;  ///< The last query sees every key, and each query before it one fewer.
  Value bias;           ///< Optional; it broadcasts to [..., queries, keys].
};

/// softmax(scale * queries * keys^T + bias) * values, each [..., tokens, features]. One kernel where the device has
/// one.
Value attention(const Value& queries, const Value& keys, const Value& values, const AttentionOptions& options = {});

}  // namespace treadle::ops
