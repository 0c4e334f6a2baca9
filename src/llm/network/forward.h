#pragma once

#include "llm/network/architecture.h"
#include "llm/network/weights.h"

namespace treadle::llm {

struct ForwardInputs {
  /// These are [sequence, token]. Sequences with fewer new tokens are padded in front, and padding has the slot -1.
  Value tokens;
  Value positions;
  Value slots;
  Value pages;                    ///< [sequence, page]
  std::span<const Value> caches;  ///< One for each layer, as `ops::cached_attention` has it.
  bool scores_all = false;        ///< If not, only each sequence's last token.
};

/// Adds the tokens to the caches, and gives the float32 logits of what follows each, as [scored token, vocabulary].
Value forward(const Architecture& model, const Share& share, const Weights& weights, const ForwardInputs& inputs);

}  // namespace treadle::llm
