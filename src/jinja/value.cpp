#include "jinja/value.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "jinja/strings.h"

namespace treadle::jinja {
namespace {

/// Printing, comparing and freeing a value all recurse.
constexpr int max_value_depth = 128;
constexpr size_t most_searched_members = 16;
constexpr size_t most_integer_keys = 1024;

}  // namespace

Value::Value(std::string text)
    : kind_(Kind::string), integer_(std::ssize(text)), shared_(std::make_shared<std::string>(std::move(text))) {}

Value::Value(List items) : kind_(Kind::list) {
  for (const Value& item : items) contain(item);
  shared_ = std::make_shared<List>(std::move(items));
}

Value::Value(Object members) : kind_(Kind::object) {
  for (const auto& [key, value] : members) {
    contain(key);
    contain(value);
  }
  shared_ = std::make_shared<Object>(std::move(members));
}

void Value::contain(const Value& part) {
  require(part.depth_ < max_value_depth, "lists and objects nest more than {} deep", max_value_depth);
  depth_ = std::max<uint8_t>(depth_, part.depth_ + 1);
  integer_ = std::min(integer_ + item_weight + part.weight(), INT64_MAX / 4);
}

Value Value::missing(std::string name) {
  Value value;
  value.shared_ = std::make_shared<std::string>(std::move(name));
  return value;
}

Value Value::tuple(List items) {
  Value value(std::move(items));
  value.is_tuple_ = true;
  return value;
}

Value Value::name_space(std::shared_ptr<Object> members) {
  Value value;
  value.kind_ = Kind::name_space;
  value.shared_ = std::move(members);
  return value;
}

Value Value::function(Function call) {
  Value value;
  value.kind_ = Kind::function;
  value.shared_ = std::make_shared<Function>(std::move(call));
  return value;
}

Value Value::method(Function call, const Value& subject) {
  Value value = function(std::move(call));
  value.contain(subject);
  return value;
}

bool Value::boolean() const {
  if (!is_boolean()) refuse("a boolean");
  return integer_ != 0;
}

int64_t Value::integer() const {
  if (is_integer() || is_boolean()) return integer_;
  if (!is_real() || real_ != std::floor(real_) || std::abs(real_) >= 0x1p63) refuse("an integer");
  return static_cast<int64_t>(real_);
}

double Value::number() const {
  if (!is_number() && !is_boolean()) refuse("a number");
  return is_real() ? real_ : static_cast<double>(integer_);
}

const std::string& Value::string() const {
  if (!is_string()) refuse("a string");
  return *static_cast<const std::string*>(shared_.get());
}

const List& Value::list() const {
  if (!is_list()) refuse("a list");
  return *static_cast<const List*>(shared_.get());
}

const Object& Value::object() const {
  if (!is_object()) refuse("an object");
  return *static_cast<const Object*>(shared_.get());
}

Object& Value::attributes() const {
  if (!is_name_space()) refuse("a namespace");
  return *static_cast<Object*>(shared_.get());
}

const Function& Value::callable() const {
  if (!is_function()) refuse("a function");
  return *static_cast<const Function*>(shared_.get());
}

std::string Value::describe() const {
  switch (kind_) {
    case Kind::undefined:
      return shared_ ? formatted("'{}', which is undefined", *static_cast<const std::string*>(shared_.get()))
                     : "nothing";
    case Kind::none: return "none";
    case Kind::boolean: return boolean() ? "true" : "false";
    case Kind::integer: return std::to_string(integer_);
    case Kind::real: return formatted("{}", real_);
    case Kind::string: return formatted("the string '{}'", excerpt(string()));
    case Kind::list: return "a list";
    case Kind::object: return "an object";
    case Kind::name_space: return "a namespace";
    case Kind::function: return "a function";
  }
  internal_error("a value of no kind");
}

void Value::refuse(std::string_view what) const { fail("expected {}, got {}", what, describe()); }

Object::Object(std::initializer_list<Member> members) {
  for (const auto& [key, value] : members) set(key, value);
}

const Value* Object::find(std::string_view key) const {
  if (members_.size() > most_searched_members) {
    const auto found = positions_.find(key);
    return found != positions_.end() ? &members_[found->second].value : nullptr;
  }
  for (const Member& member : members_) {
    if (member.key.weight() == std::ssize(key) && member.key.is_string() && member.key.string() == key)
      return &member.value;
  }
  return nullptr;
}

const Value* Object::find_key(const Value& key) const {
  if (key.is_string()) return find(key.string());
  if (!key.is_integer() || (members_.size() > most_searched_members && positions_.size() == members_.size()))
    return nullptr;
  for (const Member& member : members_) {
    if (member.key.is_integer() && member.key.integer() == key.integer()) return &member.value;
  }
  return nullptr;
}

const Value& Object::operator[](std::string_view key) const {
  static const Value undefined;
  const Value* found = find(key);
  return found != nullptr ? *found : undefined;
}

void Object::set(const Value& key, Value value) {
  if (!key.is_string() && !key.is_integer()) key.refuse("a string or an integer as a key");
  if (const Value* found = find_key(key)) {
    *const_cast<Value*>(found) = std::move(value);
    return;
  }
  require(key.is_string() || members_.size() < most_integer_keys, "an object with integer keys has over {} members",
          most_integer_keys);
  members_.push_back({key, std::move(value)});
  if (members_.size() <= most_searched_members) return;
  const size_t first = members_.size() == most_searched_members + 1 ? 0 : members_.size() - 1;
  for (size_t i = first; i < members_.size(); ++i) {
    if (members_[i].key.is_string()) positions_.emplace(members_[i].key.string(), i);
  }
}

void Object::clear() {
  positions_.clear();
  members_.clear();
}

List Object::keys() const {
  List keys;
  for (const Member& member : members_) keys.push_back(member.key);
  return keys;
}

Value Arguments::get(size_t position, std::string_view name, const Value& fallback) const {
  if (position < positional.size()) return positional[position];
  const Value* found = named.find(name);
  return found != nullptr ? *found : fallback;
}

const Value* Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent) {
    if (const Value* found = scope->variables.find(name)) return found;
  }
  return nullptr;
}

}  // namespace treadle::jinja
