#include "jinja/text.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "jinja/json.h"

namespace treadle::jinja {
namespace {

/// A finite number, as `sign d.ddd * 10^exponent`.
struct Decimal {
  std::string sign;
  std::string digits;
  int exponent = 0;

  explicit Decimal(double value) : sign(std::signbit(value) ? "-" : "") {
    std::array<char, 32> buffer{};
    std::to_chars(buffer.data(), &buffer.back(), std::abs(value), std::chars_format::scientific);
    const std::string text = buffer.data();
    digits = text.substr(0, text.find('e'));
    std::erase(digits, '.');
    exponent = std::stoi(text.substr(text.find('e') + 1));
  }

  std::string mantissa() const { return sign + digits[0] + (digits.size() > 1 ? "." + digits.substr(1) : ""); }

  std::string positional(std::string_view after_whole) const {
    if (exponent < 0) return sign + "0." + std::string(-exponent - 1, '0') + digits;
    const size_t whole = exponent + 1;
    if (digits.size() > whole) return sign + digits.substr(0, whole) + "." + digits.substr(whole);
    return (sign + digits + std::string(whole - digits.size(), '0')).append(after_whole);
  }
};

std::string quoted_as_in_python(std::string_view text) {
  constexpr auto nowhere = std::string_view::npos;
  const char quote = text.find('\'') != nowhere && text.find('"') == nowhere ? '"' : '\'';
  std::string quoted(1, quote);
  for (const char letter : text) {
    if (const size_t at = std::string_view("\\\n\r\t").find(letter); at != nowhere || letter == quote) {
      quoted += {'\\', letter == quote ? quote : "\\nrt"[at]};
    } else if (static_cast<unsigned char>(letter) < ' ' || letter == 0x7F) {
      quoted += formatted("\\x{:02x}", static_cast<int>(letter));
    } else {
      quoted += letter;
    }
  }
  return quoted + quote;
}

}  // namespace

std::string python_number(double value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
  const Decimal decimal(value);
  if (decimal.exponent >= -4 && decimal.exponent < 16) return decimal.positional(".0");
  return formatted("{}e{:+03}", decimal.mantissa(), decimal.exponent);
}

std::string javascript_number(double value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
  const Decimal decimal(value == 0 ? 0.0 : value);
  if (decimal.exponent >= -6 && decimal.exponent < 21) return decimal.positional("");
  return formatted("{}e{:+}", decimal.mantissa(), decimal.exponent);
}

std::string representation(Runtime& runtime, const Value& value) {
  runtime.spend(1 + (value.is_string() ? value.weight() / 8 : 0));
  std::vector<std::string> parts;
  switch (value.kind()) {
    case Value::Kind::undefined: return "Undefined";
    case Value::Kind::none: return "None";
    case Value::Kind::boolean: return value.boolean() ? "True" : "False";
    case Value::Kind::integer: return std::to_string(value.integer());
    case Value::Kind::real: return python_number(value.number());
    case Value::Kind::string: return quoted_as_in_python(value.string());
    case Value::Kind::list:
      for (const Value& item : value.list()) parts.push_back(representation(runtime, item));
      return value.is_tuple() ? "(" + join(parts) + (parts.size() == 1 ? ",)" : ")") : "[" + join(parts) + "]";
    case Value::Kind::object:
      for (const auto& [key, member] : value.object())
        parts.push_back(representation(runtime, key) + ": " + representation(runtime, member));
      return "{" + join(parts) + "}";
    default: return "<" + value.describe() + ">";
  }
}

std::string to_text(Runtime& runtime, const Value& value) {
  if (value.is_undefined()) return "";
  if (value.is_string()) {
    runtime.spend_on_reading(value);
    return value.string();
  }
  if (!runtime.is_javascript()) return representation(runtime, value);
  if (value.is_none()) return "";
  if (value.is_real()) {
    const double number = value.number();
    return javascript_number(number) + (number == std::floor(number) && std::abs(number) < 1e21 ? ".0" : "");
  }
  if (!value.is_list() && !value.is_object()) return value.describe();
  runtime.spend(value.weight() / 8);
  return to_json(value, {.javascript_numbers = true, .most_bytes = runtime.most_bytes()});
}

std::string to_joined_text(Runtime& runtime, const Value& value) {
  if (!runtime.is_javascript() || (!value.is_real() && !value.is_list())) return to_text(runtime, value);
  if (value.is_real()) return javascript_number(value.number());
  runtime.spend(std::ssize(value.list()));
  std::vector<std::string> parts;
  for (const Value& item : value.list()) parts.push_back(to_text(runtime, item));
  return join(parts, ",");
}

}  // namespace treadle::jinja
