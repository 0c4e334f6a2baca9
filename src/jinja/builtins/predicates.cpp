#include "base/error.h"
#include "jinja/builtins/builtins.h"
#include "jinja/operators.h"
#include "jinja/strings.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

template <bool (Value::*is_of_kind)() const>
Value has_kind(Runtime& /*runtime*/, const Value& subject, const Arguments& /*arguments*/) {
  return (subject.*is_of_kind)();
}

template <Operator operation>
Value compares(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  return apply_operator(runtime, operation, subject, arguments.get(0));
}

template <bool expected>
Value is_exactly(Runtime& /*runtime*/, const Value& subject, const Arguments& /*arguments*/) {
  return subject.is_boolean() && subject.boolean() == expected;
}

bool is_multiple(Runtime& runtime, const Value& subject, const Value& divisor) {
  if (subject.is_string()) subject.refuse("a number");
  return !is_true(apply_operator(runtime, Operator::remainder, subject, divisor));
}

Value is_iterable(Runtime& runtime, const Value& subject, const Arguments& /*arguments*/) {
  return subject.is_list() || subject.is_string() ||
         (!runtime.is_javascript() && (subject.is_object() || subject.is_undefined()));
}

Value is_sequence(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  return subject.is_object() || is_iterable(runtime, subject, arguments).boolean();
}

template <std::string (&to_this_case)(std::string_view), std::string (&to_other_case)(std::string_view)>
Value has_case(Runtime& runtime, const Value& subject, const Arguments& /*arguments*/) {
  const std::string text = to_text(runtime, subject);
  return text == to_this_case(text) && (runtime.is_javascript() ? subject.is_string() : text != to_other_case(text));
}

Value is_same_as(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const Value other = arguments.get(0);
  if (subject.is_list() || subject.is_object()) return subject.is_same(other);
  return subject.kind() == other.kind() && are_equal(runtime, subject, other);
}

constexpr NamedBuiltin tests[] = {
    {"defined", [](Runtime&, const Value& subject, const Arguments&) -> Value { return !subject.is_undefined(); }},
    {"undefined", has_kind<&Value::is_undefined>},
    {"none", has_kind<&Value::is_none>},
    {"string", has_kind<&Value::is_string>},
    {"mapping", has_kind<&Value::is_object>},
    {"boolean", has_kind<&Value::is_boolean>},
    {"integer", has_kind<&Value::is_integer>},
    {"float", has_kind<&Value::is_real>},
    {"callable", has_kind<&Value::is_function>},
    {"number",
     [](Runtime& runtime, const Value& subject, const Arguments&) -> Value {
       return subject.is_number() || (subject.is_boolean() && !runtime.is_javascript());
     }},
    {"true", is_exactly<true>},
    {"false", is_exactly<false>},
    {"iterable", is_iterable},
    {"sequence", is_sequence},
    {"even",
     [](Runtime& runtime, const Value& subject, const Arguments&) -> Value {
       return is_multiple(runtime, subject, 2);
     }},
    {"odd",
     [](Runtime& runtime, const Value& subject, const Arguments&) -> Value {
       return !is_multiple(runtime, subject, 2);
     }},
    {"divisibleby",
     [](Runtime& runtime, const Value& subject, const Arguments& arguments) -> Value {
       return is_multiple(runtime, subject, arguments.get(0, "num"));
     }},
    {"lower", has_case<to_lower, to_upper>},
    {"upper", has_case<to_upper, to_lower>},
    {"sameas", is_same_as},
    {"in", compares<Operator::in>},
    {"==", compares<Operator::equal>},
    {"eq", compares<Operator::equal>},
    {"equalto", compares<Operator::equal>},
    {"!=", compares<Operator::unequal>},
    {"ne", compares<Operator::unequal>},
    {"<", compares<Operator::less>},
    {"lt", compares<Operator::less>},
    {"lessthan", compares<Operator::less>},
    {"<=", compares<Operator::less_or_equal>},
    {"le", compares<Operator::less_or_equal>},
    {">", compares<Operator::greater>},
    {"gt", compares<Operator::greater>},
    {"greaterthan", compares<Operator::greater>},
    {">=", compares<Operator::greater_or_equal>},
    {"ge", compares<Operator::greater_or_equal>},
};

}  // namespace

bool passes_test(Runtime& runtime, std::string_view name, const Value& subject, const Arguments& arguments) {
  const Builtin test = find_builtin(tests, name);
  if (test == nullptr) fail("there is no test '{}'", excerpt(name));
  return test(runtime, subject, arguments).boolean();
}

}  // namespace treadle::jinja
