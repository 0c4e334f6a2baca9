#pragma once

#include "llm/network/architecture.h"
#include "ops/value.h"
#include "treadle/function_ref.h"

namespace treadle::llm {

/// Gives what expert `picks[i]` makes of each row of `tiles[i]`.
using ExpertWork = FunctionRef<ops::Value(const ops::Value& tiles, const ops::Value& picks)>;

/// Sends each row of `x` to the experts that have its highest `scores`, and adds up their results by the softmax of
/// those.
ops::Value mix_experts(const ops::Value& x, const ops::Value& scores, const Experts& experts, ExpertWork work);

}  // namespace treadle::llm
