#pragma once

#include "ir/capabilities.h"
#include "ops/value.h"
#include "treadle/function_ref.h"

/// Reverse-mode differentiation of graphs whose sizes are constants. A gradient is more graph, so it fuses, and can be
/// differentiated in turn.
namespace treadle::autograd {

using ops::Value;
using Values = std::vector<Value>;
using GraphFunction = FunctionRef<Values(const Values&)>;

/// For each input, the gradient of the sum of `function`'s results times their `cotangents`. A cotangent may be empty,
/// and then counts as zeros. So does a gradient that nothing reaches; all that are not `wanted` are such. It needs a
/// `graph::Differentiation`.
Values pull_back(GraphFunction function, const Values& inputs, const std::vector<bool>& wanted,
                 const Values& cotangents, const ir::Capabilities& capabilities);

/// `gradient`, or if that is empty, zeros like `x`.
Value or_zeros(const Value& gradient, const Value& x);

}  // namespace treadle::autograd
