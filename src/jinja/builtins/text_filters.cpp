#include "jinja/builtins/builtins.h"
#include "jinja/interpolation.h"
#include "jinja/operators.h"
#include "jinja/strings.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

Value call_on_text(std::string_view method, Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const Value text = to_text(runtime, subject);
  return find_method(text, method)(runtime, text, arguments);
}

template <std::string (&change)(std::string_view)>
Value change_text(Runtime& runtime, const Value& subject, const Arguments& /*arguments*/) {
  return change(to_text(runtime, subject));
}

/// Unlike the method, it starts no word after an apostrophe or a digit.
std::string capitalize_words(std::string_view text) {
  std::string titled = to_lower(text);
  const std::string upper = to_upper(text);
  for (size_t i = 0; i < titled.size(); ++i) {
    if (i == 0 || std::string_view("-({[< \t\n\r").find(text[i - 1]) != std::string_view::npos) titled[i] = upper[i];
  }
  return titled;
}

std::string escape_html(std::string_view text) {
  constexpr std::string_view entities[] = {"&amp;", "&lt;", "&gt;", "&#34;", "&#39;"};
  std::string escaped;
  for (const char& letter : text) {
    const size_t at = std::string_view("&<>\"'").find(letter);
    escaped += at != std::string_view::npos ? entities[at] : std::string_view(&letter, 1);
  }
  return escaped;
}

Value indent(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const Value width = arguments.get(0, "width", 4);
  const Value margin = width.is_string() ? width : apply_operator(runtime, Operator::multiply, " ", width);
  const bool indents_blank_lines = is_true(arguments.get(2, "blank"));
  const std::string& text = subject.string();
  runtime.spend(std::ssize(text) / 4);
  std::string indented = is_true(arguments.get(1, "first")) ? margin.string() : "";
  for (size_t i = 0; i < text.size(); ++i) {
    indented += text[i];
    if (text[i] != '\n' || (!indents_blank_lines && (i + 1 == text.size() || text[i + 1] == '\n'))) continue;
    runtime.check_bytes(static_cast<double>(indented.size()));
    indented += margin.string();
  }
  return indented;
}

constexpr NamedBuiltin filters_of_text[] = {
    {"trim", [](Runtime& runtime, const Value& subject,
                const Arguments& arguments) { return call_on_text("strip", runtime, subject, arguments); }},
    {"replace", [](Runtime& runtime, const Value& subject,
                   const Arguments& arguments) { return call_on_text("replace", runtime, subject, arguments); }},
    {"format",
     [](Runtime& runtime, const Value& subject, const Arguments& arguments) -> Value {
       return interpolate_percent(runtime, to_text(runtime, subject), arguments.positional);
     }},
    {"upper", change_text<to_upper>},
    {"lower", change_text<to_lower>},
    {"capitalize", change_text<capitalize>},
    {"title", change_text<capitalize_words>},
    {"escape", change_text<escape_html>},
    {"e", change_text<escape_html>},
    {"indent", indent},
};

}  // namespace

std::span<const NamedBuiltin> text_filters() { return filters_of_text; }

}  // namespace treadle::jinja
