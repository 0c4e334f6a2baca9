#pragma once

#include <any>

#include "ops/value.h"

// Each gives its argument's elements, and does nothing at all outside a `graph::Differentiation`.
namespace treadle::ops {

/// `results`, whose gradients go straight to `operands` by the rule called `name`. For compositions whose own steps
/// would give a gradient that is wrong at some points, or that keeps more in memory.
std::vector<Value> known_as(std::string_view name, std::vector<Value> operands, std::vector<Value> results,
                            std::any details = {});
Value known_as(std::string_view name, std::vector<Value> operands, const Value& result, std::any details = {});

Value stop_gradient(const Value& x);

/// What reads the result stays out of the kernel that makes `x`. That kernel then stores `x`, and not all that follows.
Value apart(const Value& x);

}  // namespace treadle::ops
