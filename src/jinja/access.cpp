#include "jinja/access.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "jinja/builtins/builtins.h"
#include "jinja/strings.h"

namespace treadle::jinja {
namespace {

const Value* member_of(const Value& subject, const Value& key) {
  if (subject.is_object()) return subject.object().find_key(key);
  return subject.is_name_space() ? subject.attributes().find_key(key) : nullptr;
}

std::optional<Value> bound_method(const Value& subject, const std::string& name) {
  const Builtin method = find_method(subject, name);
  if (method == nullptr) return std::nullopt;
  return Value::method(
      [method, subject](Runtime& runtime, const Arguments& arguments) {
        runtime.spend_on_reading(subject);
        return method(runtime, subject, arguments);
      },
      subject);
}

void require_defined(const Runtime& runtime, const Value& subject) {
  if (subject.is_undefined() && !runtime.is_javascript()) subject.refuse("something with members");
}

}  // namespace

Value attribute_of(Runtime& runtime, const Value& subject, const Value& name) {
  if (!runtime.is_javascript()) {
    if (auto method = bound_method(subject, name.string())) return *method;
  }
  return item_of(runtime, subject, name);
}

Value item_of(Runtime& runtime, const Value& subject, const Value& key) {
  require_defined(runtime, subject);
  runtime.spend_on_reading(key);
  if (const Value* member = member_of(subject, key)) return *member;
  const bool is_sequence = subject.is_list() || subject.is_string();
  if (key.is_string()) {
    if (subject.is_string()) runtime.spend_on_reading(subject);
    if (is_sequence && runtime.is_javascript() && key.string() == "length") return length_of(subject);
    // In Python, `schema['items']` is how templates get past the method of that name.
    if (auto method = runtime.is_javascript() ? bound_method(subject, key.string()) : std::nullopt) return *method;
    return Value::missing(excerpt(key.string()));
  }
  if (!is_sequence) return {};
  if (!key.is_integer() && !key.is_boolean()) {
    if (runtime.is_javascript()) key.refuse("an integer as an index");
    return {};
  }
  if (subject.is_string()) runtime.spend_on_reading(subject);
  const int64_t size = length_of(subject);
  const int64_t index = key.integer() < 0 ? key.integer() + size : key.integer();
  if (index < 0 || index >= size) return Value::missing(formatted("[{}]", key.integer()));
  if (subject.is_list()) return subject.list()[index];
  std::string_view rest = subject.string();
  for (int64_t i = 0; i < index; ++i) rest.remove_prefix(character_size(rest));
  return rest.substr(0, character_size(rest));
}

Value slice_of(Runtime& runtime, const Value& subject, const Value& start, const Value& stop, const Value& step) {
  if (!subject.is_list() && !subject.is_string()) subject.refuse("a list or a string to slice");
  if (subject.is_string()) runtime.spend(subject.weight() / 4);
  const auto letters = subject.is_string() ? characters(subject.string()) : std::vector<std::string_view>();
  const int64_t size = subject.is_list() ? std::ssize(subject.list()) : std::ssize(letters);
  const int64_t stride = step.is_nothing() ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  require(stride != 0, "a slice's step cannot be 0");
  const int64_t lowest = stride > 0 ? 0 : -1;
  const auto bound = [&](const Value& given, bool is_low) {
    if (given.is_nothing()) return is_low ? lowest : lowest + size;
    return std::clamp(given.integer() + (given.integer() < 0 ? size : 0), lowest, lowest + size);
  };
  List items;
  std::string text;
  for (int64_t i = bound(start, stride > 0), end = bound(stop, stride < 0); stride > 0 ? i < end : i > end;
       i += stride) {
    if (subject.is_list()) items.push_back(subject.list()[i]);
    if (subject.is_string()) text += letters[i];
  }
  if (subject.is_string()) return runtime.admit(std::move(text));
  return runtime.admit(subject.is_tuple() ? Value::tuple(std::move(items)) : Value(std::move(items)));
}

Value items_of(Runtime& runtime, const Value& iterable) {
  if (iterable.is_list()) return iterable;
  if (iterable.is_object()) return runtime.admit(iterable.object().keys());
  if (iterable.is_undefined() && !runtime.is_javascript()) return List();
  if (!iterable.is_string()) iterable.refuse("a list, a string or an object");
  runtime.check_items(static_cast<double>(iterable.weight()));
  return runtime.admit(Value::list_of(characters(iterable.string())));
}

int64_t length_of(const Value& value) {
  if (value.is_string()) return static_cast<int64_t>(character_count(value.string()));
  if (value.is_object()) return std::ssize(value.object());
  if (!value.is_list()) value.refuse("a list, a string or an object");
  return std::ssize(value.list());
}

}  // namespace treadle::jinja
