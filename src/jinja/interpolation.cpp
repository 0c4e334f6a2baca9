#include "jinja/interpolation.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "jinja/strings.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

/// fmt takes Python's specifications.
std::string format_field(Runtime& runtime, const Value& value, const std::string& specification) {
  if (specification.empty()) return to_text(runtime, value);
  int digits = 0;
  for (const char letter : specification) {
    digits = letter >= '0' && letter <= '9' ? digits + 1 : 0;
    require(digits <= 3 && letter != '{', "the format '{}' is too wide or nested", excerpt(specification));
  }
  runtime.spend(16);
  const std::string pattern = "{:" + specification + "}";
  try {
    if (!value.is_number()) return formatted(pattern, to_text(runtime, value));
    const bool as_real = value.is_real() || std::string_view("eEfFgG").find(specification.back()) != std::string::npos;
    return as_real ? formatted(pattern, value.number()) : formatted(pattern, value.integer());
  } catch (const std::runtime_error&) {
    fail("the format '{}' does not suit {}", excerpt(specification), value.describe());
  }
}

std::string format_conversion(Runtime& runtime, const Value& value, std::string flags, char type) {
  const bool is_left_aligned = std::erase(flags, '-') > 0;
  if (type == 's' || type == 'r') {
    const std::string text = type == 's' ? to_text(runtime, value) : representation(runtime, value);
    return flags.empty() ? text : format_field(runtime, text, (is_left_aligned ? "<" : ">") + flags);
  }
  const bool is_whole = std::string_view("dioxX").find(type) != std::string::npos;
  const Value number = value.is_integer() ? value
                       : is_whole         ? Value(Value(std::trunc(value.number())).integer())
                                          : Value(value.number());
  return format_field(runtime, number, (is_left_aligned ? "<" : "") + flags + (type == 'i' ? 'd' : type));
}

}  // namespace

std::string interpolate_percent(Runtime& runtime, std::string_view pattern, const List& values) {
  runtime.spend(std::ssize(pattern));
  std::string text;
  size_t used = 0;
  for (size_t start; (start = pattern.find('%')) != std::string_view::npos;) {
    const size_t type = pattern.find_first_not_of("-+ #.0123456789", start + 1);
    require(type != std::string_view::npos, "a format ends in the middle of a '%' field");
    text += pattern.substr(0, start);
    if (pattern[type] == '%') {
      text += '%';
    } else {
      require(used < values.size(), "a format has more fields than its {} values", values.size());
      text += format_conversion(runtime, values[used++], std::string(pattern.substr(start + 1, type - start - 1)),
                                pattern[type]);
    }
    runtime.check_bytes(static_cast<double>(text.size()));
    pattern.remove_prefix(type + 1);
  }
  require(used == values.size(), "a format has {} fields for {} values", used, values.size());
  return text.append(pattern);
}

std::string interpolate_braces(Runtime& runtime, std::string_view pattern, const Arguments& arguments) {
  runtime.spend(std::ssize(pattern));
  std::string text;
  size_t used = 0;
  for (size_t start; (start = pattern.find_first_of("{}")) != std::string_view::npos;) {
    text += pattern.substr(0, start);
    pattern.remove_prefix(start);
    if (pattern.starts_with("{{") || pattern.starts_with("}}")) {
      text += pattern[0];
      pattern.remove_prefix(2);
      continue;
    }
    const size_t end = pattern.find('}');
    require(end != 0 && end != std::string_view::npos, "a format has an unmatched brace");
    const auto parts = split(pattern.substr(1, end - 1), ":", 1);
    size_t position = parts[0].empty() ? used++ : SIZE_MAX;
    std::from_chars(parts[0].data(), parts[0].data() + parts[0].size(), position);
    require(position < arguments.positional.size() || arguments.named.contains(parts[0]),
            "a format has no value for '{{{}}}'", excerpt(parts[0]));
    text += format_field(runtime, arguments.get(position, parts[0]), std::string(parts.size() > 1 ? parts[1] : ""));
    runtime.check_bytes(static_cast<double>(text.size()));
    pattern.remove_prefix(end + 1);
  }
  return text.append(pattern);
}

}  // namespace treadle::jinja
