#pragma once

#include <span>

#include "jinja/runtime.h"

// The filters, tests, methods and functions that every template has.
namespace treadle::jinja {

using Builtin = Value (*)(Runtime& runtime, const Value& subject, const Arguments& arguments);

struct NamedBuiltin {
  std::string_view name;
  Builtin function;
};

/// Null if there is none.
Builtin find_builtin(std::span<const NamedBuiltin> table, std::string_view name);

std::span<const NamedBuiltin> value_filters();
std::span<const NamedBuiltin> text_filters();
std::span<const NamedBuiltin> list_filters();

/// These throw for an unknown name.
Value apply_filter(Runtime& runtime, std::string_view name, const Value& subject, const Arguments& arguments);
bool passes_test(Runtime& runtime, std::string_view name, const Value& subject, const Arguments& arguments);

/// Null if that kind of value has no such method.
Builtin find_method(const Value& subject, std::string_view name);

const Object& global_functions();

}  // namespace treadle::jinja
