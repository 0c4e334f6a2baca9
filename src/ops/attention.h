#pragma once

#include "ops/value.h"

namespace treadle::ops {

struct AttentionOptions {
  double scale = 1;
  bool causal = false;  ///< The last query sees every key, and each query before it one fewer.
  Value bias;           ///< Optional; it broadcasts to [..., queries, keys].
  int64_t window = 0;   ///< If positive, a causal query sees only the last so many of those keys.
  double softcap = 0;   ///< If positive, a scaled product x becomes softcap * tanh(x / softcap), before the bias.
  /// Optional integers that broadcast to the leading axes of the keys: how many keys exist, for a cache with room to
  /// spare. They are clamped to its size.
  Value lengths;
  bool zero_when_masked = false;  ///< A query that sees no key gives zeros, and not NaN.
};

/// softmax(scale * queries * keys^T + bias) * values, each [..., tokens, features] and of one float type. The leading
/// axes broadcast, and in the last of them each head of keys and values may serve a group of neighbouring query heads.
Value attention(const Value& queries, const Value& keys, const Value& values, const AttentionOptions& options = {});

/// Where sequences keep their keys and values, and where the new ones go. All but the cache are integers.
struct CachePlaces {
  /// [page, 2, key head, page_tokens * feature]. It must be an argument, since it is written in place.
  Value cache;
  /// [sequence, page]. With no pages, the new tokens start their sequences and have no padding.
  Value pages;
  Value lengths;  ///< [sequence], with the new tokens.
  Value slots;    ///< [sequence, token]: page * page_tokens + the place in it, or -1 for padding, which comes first.
};

/// Adds new tokens to the cache, and gives their causal attention over it, as [sequence, head, token, feature]. `heads`
/// is [sequence, token, head, feature], with those of the queries, then the keys, then the values.
Value cached_attention(const Value& heads, const CachePlaces& places, double scale, int64_t window = 0);

}  // namespace treadle::ops
