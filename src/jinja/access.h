#pragma once

#include "jinja/runtime.h"

// Reaching into values. What is missing is undefined.
namespace treadle::jinja {

/// `subject.name`. Python looks for a method first, and JavaScript for a member.
Value attribute_of(Runtime& runtime, const Value& subject, const Value& name);
/// `subject[key]`.
Value item_of(Runtime& runtime, const Value& subject, const Value& key);
/// `subject[start:stop:step]`; a bound that is left out is none.
Value slice_of(Runtime& runtime, const Value& subject, const Value& start, const Value& stop, const Value& step);

/// The list that a loop goes through: a list's items, a string's characters, or an object's keys.
Value items_of(Runtime& runtime, const Value& iterable);
int64_t length_of(const Value& value);

}  // namespace treadle::jinja
