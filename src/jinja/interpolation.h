#pragma once

#include "jinja/runtime.h"

namespace treadle::jinja {

/// Python's `pattern % values`.
std::string interpolate_percent(Runtime& runtime, std::string_view pattern, const List& values);

/// Python's `pattern.format(...)`, with fields by order, number or name.
std::string interpolate_braces(Runtime& runtime, std::string_view pattern, const Arguments& arguments);

}  // namespace treadle::jinja
