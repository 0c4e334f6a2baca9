#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/decimal.h"
#include "base/error.h"
#include "jinja/access.h"
#include "jinja/builtins/builtins.h"
#include "jinja/json.h"
#include "jinja/operators.h"
#include "jinja/strings.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

Value or_default(Runtime& /*runtime*/, const Value& subject, const Arguments& arguments) {
  const bool is_replaced = subject.is_undefined() || (is_true(arguments.get(1, "boolean")) && !is_true(subject));
  return is_replaced ? arguments.get(0, "default_value", "") : subject;
}

Value length(Runtime& runtime, const Value& subject, const Arguments& /*arguments*/) {
  return subject.is_undefined() && !runtime.is_javascript() ? 0 : length_of(subject);
}

/// JavaScript reads as far as the text is a number; Python needs all of it to be one.
std::optional<double> read_number(const Runtime& runtime, const Value& subject) {
  if (subject.is_number() || subject.is_boolean() || subject.is_undefined()) return subject.number();
  if (!subject.is_string()) return std::nullopt;
  std::string_view digits = strip(subject.string());
  if (digits.starts_with('+')) digits.remove_prefix(1);
  double number = 0;
  const auto [end, error] = read_decimal(digits, number);
  if (error != std::errc() || (end != digits.data() + digits.size() && !runtime.is_javascript())) return std::nullopt;
  return number;
}

Value to_float(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const auto number = read_number(runtime, subject);
  return number ? *number : arguments.get(0, "default", 0.0);
}

Value to_int(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  if (subject.is_integer()) return subject;
  if (subject.is_string()) {
    const std::string_view digits = strip(subject.string());
    const int base = static_cast<int>(std::clamp<int64_t>(arguments.get(1, "base", 10).integer(), 2, 36));
    int64_t exact = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), exact, base);
    if (error == std::errc() && end == digits.data() + digits.size()) return exact;
  }
  const auto number = read_number(runtime, subject);
  if (!number || std::isnan(*number)) return arguments.get(0, "default", 0);
  return Value(runtime.is_javascript() && subject.is_real() ? std::floor(*number) : std::trunc(*number)).integer();
}

Value absolute(Runtime& runtime, const Value& subject, const Arguments& /*arguments*/) {
  if (subject.is_real()) return std::abs(subject.number());
  return apply_operator(runtime, subject.integer() < 0 ? Operator::subtract : Operator::add, 0, subject);
}

Value rounded(Runtime& /*runtime*/, const Value& subject, const Arguments& arguments) {
  const int64_t digits = std::clamp<int64_t>(arguments.get(0, "precision", 0).integer(), -300, 300);
  const std::string method = arguments.get(1, "method", "common").string();
  const double scale = std::pow(10.0, static_cast<double>(digits));
  if (method == "ceil") return std::ceil(subject.number() * scale) / scale;
  if (method == "floor") return std::floor(subject.number() * scale) / scale;
  require(method == "common", "round's method must be 'common', 'ceil' or 'floor', got '{}'", excerpt(method));
  // Printing rounds the exact value, where scaling would round twice.
  const double result = digits >= 0 ? std::strtod(formatted("{:.{}f}", subject.number(), digits).c_str(), nullptr)
                                    : std::nearbyint(subject.number() * scale) / scale;
  return subject.is_real() ? Value(result) : retag_numbers(result);
}

/// With the parameters that `transformers` gives it.
Value as_json(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  runtime.spend(subject.weight() / 8);
  JsonStyle style{.sort_keys = is_true(arguments.get(3, "sort_keys")),
                  .ensure_ascii = is_true(arguments.get(0, "ensure_ascii")),
                  .javascript_numbers = runtime.is_javascript(),
                  .most_bytes = runtime.most_bytes()};
  if (const Value indent = arguments.get(1, "indent"); !indent.is_nothing()) {
    style.indent = (indent.is_string() ? indent : apply_operator(runtime, Operator::multiply, " ", indent)).string();
    style.item_separator = ",";
  }
  if (const Value separators = arguments.get(2, "separators"); !separators.is_nothing()) {
    require(separators.list().size() == 2, "tojson takes two separators, got {}", separators.list().size());
    style.item_separator = separators.list()[0].string();
    style.key_separator = separators.list()[1].string();
  }
  return to_json(subject, style);
}

constexpr NamedBuiltin filters_of_values[] = {
    {"default", or_default},
    {"d", or_default},
    {"length", length},
    {"count", length},
    {"int", to_int},
    {"float", to_float},
    {"abs", absolute},
    {"round", rounded},
    {"tojson", as_json},
    {"bool", [](Runtime&, const Value& subject, const Arguments&) -> Value { return is_true(subject); }},
    {"string",
     [](Runtime& runtime, const Value& subject, const Arguments&) -> Value { return to_text(runtime, subject); }},
    {"safe", [](Runtime& runtime, const Value& subject,
                const Arguments&) { return runtime.is_javascript() ? subject : to_text(runtime, subject); }},
};

}  // namespace

std::span<const NamedBuiltin> value_filters() { return filters_of_values; }

}  // namespace treadle::jinja
