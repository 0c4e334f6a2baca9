#include <algorithm>

#include "base/error.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpolation.h"
#include "jinja/operators.h"
#include "jinja/strings.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

template <Ends ends>
Value stripped(Runtime& runtime, const Value& text, const Arguments& arguments) {
  const Value unwanted = arguments.get(0, "chars");
  runtime.spend(unwanted.weight());
  const std::string_view rest =
      unwanted.is_nothing() ? strip(text.string(), ends) : strip(text.string(), ends, unwanted.string());
  runtime.spend((text.weight() - std::ssize(rest)) / 2);
  return rest;
}

template <std::string (&change)(std::string_view)>
Value with_case(Runtime& /*runtime*/, const Value& text, const Arguments& /*arguments*/) {
  return change(text.string());
}

std::string title_case(std::string_view text) {
  const std::string lower = to_lower(text);
  std::string titled = to_upper(text);
  for (size_t i = 1; i < titled.size(); ++i) {
    if ((lower[i - 1] >= 'a' && lower[i - 1] <= 'z') || (lower[i - 1] & 0x80) != 0) titled[i] = lower[i];
  }
  return titled;
}

template <bool at_start>
Value has_affix(Runtime& runtime, const Value& text, const Arguments& arguments) {
  const Value given = arguments.get(0);
  runtime.spend(given.weight() / Value::item_weight);
  return std::ranges::any_of(given.is_list() ? given.list() : List(1, given), [&](const Value& affix) {
    return at_start ? text.string().starts_with(affix.string()) : text.string().ends_with(affix.string());
  });
}

/// Splits no further than a list may be long.
std::vector<std::string_view> parts_of(Runtime& runtime, std::string_view text, const Value& separator, int64_t most) {
  const int64_t longest = runtime.most_bytes() / Value::item_weight;
  if (most < 0 || most > longest) most = longest;
  require(separator.is_nothing() || !separator.string().empty(), "the separator is empty");
  runtime.spend(std::ssize(text) / 4);
  auto parts = separator.is_nothing() ? split_words(text, most) : split(text, separator.string(), most);
  runtime.check_items(static_cast<double>(parts.size()));
  return parts;
}

Value split_from_left(Runtime& runtime, const Value& text, const Arguments& arguments) {
  return Value::list_of(
      parts_of(runtime, text.string(), arguments.get(0, "sep"), arguments.get(1, "maxsplit", -1).integer()));
}

Value split_from_right(Runtime& runtime, const Value& text, const Arguments& arguments) {
  const auto backwards = [&](const Value& value) { return apply_filter(runtime, "reverse", value, {}); };
  const Value separator = arguments.get(0, "sep");
  const Arguments mirrored{
      {separator.is_nothing() ? separator : backwards(separator), arguments.get(1, "maxsplit", -1)}};
  List parts = backwards(split_from_left(runtime, backwards(text), mirrored)).list();
  for (Value& part : parts) part = backwards(part);
  return parts;
}

Value split_lines(Runtime& runtime, const Value& text, const Arguments& /*arguments*/) {
  const std::string lines = normalize_lines(text.string());
  auto parts = parts_of(runtime, lines, "\n", -1);
  if (parts.back().empty()) parts.pop_back();
  return Value::list_of(parts);
}

Value replaced(Runtime& runtime, const Value& text, const Arguments& arguments) {
  const std::string old_text = to_text(runtime, arguments.get(0, "old"));
  const std::string new_text = to_text(runtime, arguments.get(1, "new"));
  const Value count = arguments.get(2, "count");
  int64_t left = count.is_nothing() || count.integer() < 0 ? INT64_MAX : count.integer();
  std::string result;
  std::string_view rest = text.string();
  for (size_t at; left-- > 0 && (at = find_text(rest, old_text)) != std::string_view::npos;) {
    runtime.spend(1);
    result.append(rest.substr(0, at)).append(new_text);
    runtime.check_bytes(static_cast<double>(result.size()));
    rest.remove_prefix(at + old_text.size());
    if (!old_text.empty()) continue;
    if (rest.empty()) break;
    result += rest.substr(0, character_size(rest));
    rest.remove_prefix(character_size(rest));
  }
  return result.append(rest);
}

Value position_in_text(Runtime& /*runtime*/, const Value& text, const Arguments& arguments) {
  const size_t at = find_text(text.string(), arguments.get(0).string());
  return at == std::string_view::npos ? Value(-1)
                                      : Value(character_count(std::string_view(text.string()).substr(0, at)));
}

Value position_in_list(Runtime& runtime, const Value& list, const Arguments& arguments) {
  const Value wanted = arguments.get(0);
  const auto found =
      std::ranges::find_if(list.list(), [&](const Value& item) { return are_equal(runtime, item, wanted); });
  require(found != list.list().end(), "{} is not in the list", wanted.describe());
  return found - list.list().begin();
}

constexpr NamedBuiltin string_methods[] = {
    {"strip", stripped<Ends::both>},
    {"lstrip", stripped<Ends::left>},
    {"rstrip", stripped<Ends::right>},
    {"upper", with_case<to_upper>},
    {"lower", with_case<to_lower>},
    {"capitalize", with_case<capitalize>},
    {"title", with_case<title_case>},
    {"startswith", has_affix<true>},
    {"endswith", has_affix<false>},
    {"split", split_from_left},
    {"rsplit", split_from_right},
    {"splitlines", split_lines},
    {"replace", replaced},
    {"find", position_in_text},
    {"count",
     [](Runtime& runtime, const Value& text, const Arguments& arguments) -> Value {
       return parts_of(runtime, text.string(), arguments.get(0).string(), -1).size() - 1;
     }},
    {"isdigit",
     [](Runtime&, const Value& text, const Arguments&) -> Value {
       return is_true(text) && text.string().find_first_not_of("0123456789") == std::string::npos;
     }},
    {"join",
     [](Runtime& runtime, const Value& text, const Arguments& arguments) {
       return apply_filter(runtime, "join", arguments.get(0), {List(1, text)});
     }},
    {"format",
     [](Runtime& runtime, const Value& text, const Arguments& arguments) -> Value {
       return interpolate_braces(runtime, text.string(), arguments);
     }},
};

constexpr NamedBuiltin list_methods[] = {
    {"index", position_in_list},
    {"count",
     [](Runtime& runtime, const Value& list, const Arguments& arguments) -> Value {
       return std::ranges::count_if(list.list(),
                                    [&](const Value& item) { return are_equal(runtime, item, arguments.get(0)); });
     }},
};

constexpr NamedBuiltin object_methods[] = {
    {"get",
     [](Runtime&, const Value& object, const Arguments& arguments) {
       const Value* member = object.object().find_key(arguments.get(0));
       return member != nullptr ? *member : arguments.get(1, {}, nullptr);
     }},
    {"keys", [](Runtime&, const Value& object, const Arguments&) -> Value { return object.object().keys(); }},
    {"values",
     [](Runtime&, const Value& object, const Arguments&) -> Value {
       List values;
       for (const Object::Member& member : object.object()) values.push_back(member.value);
       return values;
     }},
    {"items", [](Runtime& runtime, const Value& object,
                 const Arguments&) { return apply_filter(runtime, "items", object, {}); }},
    {"dictsort", [](Runtime& runtime, const Value& object,
                    const Arguments& arguments) { return apply_filter(runtime, "dictsort", object, arguments); }},
};

}  // namespace

Builtin find_method(const Value& subject, std::string_view name) {
  if (subject.is_string()) return find_builtin(string_methods, name);
  if (subject.is_list()) return find_builtin(list_methods, name);
  return subject.is_object() ? find_builtin(object_methods, name) : nullptr;
}

}  // namespace treadle::jinja
