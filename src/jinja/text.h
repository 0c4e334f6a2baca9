#pragma once

#include "jinja/runtime.h"

// How each dialect spells values.
namespace treadle::jinja {

/// The shortest digits that read back as `value`, laid out as that language does.
std::string python_number(double value);
std::string javascript_number(double value);

/// What `{{ value }}` prints.
std::string to_text(Runtime& runtime, const Value& value);
/// What `~` and `join` take. In JavaScript a whole float has no ".0" here.
std::string to_joined_text(Runtime& runtime, const Value& value);
/// Python's `repr`.
std::string representation(Runtime& runtime, const Value& value);

}  // namespace treadle::jinja
