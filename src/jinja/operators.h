#pragma once

#include "jinja/runtime.h"
#include "jinja/syntax.h"

// What each dialect's operators do with values.
namespace treadle::jinja {

/// In a condition. Both dialects agree on it.
bool is_true(const Value& value);

bool are_equal(Runtime& runtime, const Value& a, const Value& b);
/// Throws for values that have no order.
bool is_less(Runtime& runtime, const Value& a, const Value& b);
bool contains(Runtime& runtime, const Value& container, const Value& item);

/// Any operator but `and` and `or`, which choose what to evaluate.
Value apply_operator(Runtime& runtime, Operator operation, const Value& a, const Value& b);

/// As JavaScript tells numbers apart: a whole one becomes an integer, in lists and objects too.
Value retag_numbers(const Value& value);

}  // namespace treadle::jinja
