#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace treadle::jinja {

class Object;
class Runtime;
class Value;
struct Arguments;

using List = std::vector<Value>;
using Function = std::function<Value(Runtime&, const Arguments&)>;

/// What templates compute with, and what JSON is read into. Copies are cheap, and only a namespace can change.
class Value {
 public:
  enum class Kind : uint8_t { undefined, none, boolean, integer, real, string, list, object, name_space, function };

  /// What one item of a list or an object adds to its `weight`.
  static constexpr int64_t item_weight = 32;

  Value() = default;
  Value(std::nullptr_t) : kind_(Kind::none) {}
  template <std::integral T>
  Value(T value)
      : kind_(std::same_as<T, bool> ? Kind::boolean : Kind::integer), integer_(static_cast<int64_t>(value)) {}
  Value(double value) : kind_(Kind::real), real_(value) {}
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(List items);
  Value(Object members);

  /// Undefined, and named in the error if something needs it.
  static Value missing(std::string name);
  static Value tuple(List items);
  static Value name_space(std::shared_ptr<Object> members);
  static Value function(Function call);
  /// A function that keeps `subject` alive, and so counts towards the depth of what holds it.
  static Value method(Function call, const Value& subject);
  template <class Range>
  static Value list_of(const Range& items) {
    return List(items.begin(), items.end());
  }

  Kind kind() const { return kind_; }
  bool is_undefined() const { return kind_ == Kind::undefined; }
  bool is_none() const { return kind_ == Kind::none; }
  bool is_nothing() const { return is_undefined() || is_none(); }
  bool is_boolean() const { return kind_ == Kind::boolean; }
  bool is_integer() const { return kind_ == Kind::integer; }
  bool is_real() const { return kind_ == Kind::real; }
  bool is_number() const { return is_integer() || is_real(); }
  bool is_string() const { return kind_ == Kind::string; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_tuple() const { return is_tuple_; }
  bool is_object() const { return kind_ == Kind::object; }
  bool is_name_space() const { return kind_ == Kind::name_space; }
  bool is_function() const { return kind_ == Kind::function; }

  // These throw for any other kind. A boolean serves as a number, and a whole real as an integer.
  bool boolean() const;
  int64_t integer() const;
  double number() const;
  const std::string& string() const;
  const List& list() const;
  const Object& object() const;
  Object& attributes() const;
  const Function& callable() const;

  /// Whether both are the very same list, object, namespace or function.
  bool is_same(const Value& other) const { return kind_ == other.kind_ && shared_ == other.shared_; }
  /// About the bytes that it would take if no part were shared. It bounds the work of walking through it.
  int64_t weight() const { return is_string() || is_list() || is_object() ? integer_ : 0; }

  /// For messages, such as "a list" or "3.5".
  std::string describe() const;
  /// Throws "expected WHAT, got ...".
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  void contain(const Value& part);

  Kind kind_ = Kind::undefined;
  bool is_tuple_ = false;
  uint8_t depth_ = 0;
  union {
    int64_t integer_ = 0;  ///< Also the weight of what has one.
    double real_;
  };
  std::shared_ptr<void> shared_;
};

/// Members in the order that they were first set. Keys are strings, or else integers.
class Object {
 public:
  struct Member {
    Value key;
    Value value;
  };

  Object() = default;
  Object(std::initializer_list<Member> members);

  /// Null if there is none.
  const Value* find(std::string_view key) const;
  const Value* find_key(const Value& key) const;
  bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// Undefined if there is none.
  const Value& operator[](std::string_view key) const;

  void set(const Value& key, Value value);
  void clear();

  bool empty() const { return members_.empty(); }
  size_t size() const { return members_.size(); }
  auto begin() const { return members_.begin(); }
  auto end() const { return members_.end(); }
  List keys() const;

 private:
  std::vector<Member> members_;
  /// Of the string keys, once there are too many to search.
  std::unordered_map<std::string_view, size_t> positions_;
};

struct Arguments {
  List positional;
  Object named;

  /// The argument at `position`, or else the one called `name`, or else `fallback`.
  Value get(size_t position, std::string_view name = {}, const Value& fallback = {}) const;
};

/// Variables, in front of those of an enclosing scope.
struct Scope {
  Object variables;
  const Scope* parent = nullptr;

  /// Null if there is none.
  const Value* find(std::string_view name) const;
};

}  // namespace treadle::jinja
