#pragma once

#include <optional>

#include "base/error.h"
#include "jinja/json.h"

namespace treadle::jinja {

/// A JSON object whose members are read by type. Null counts as absent, and errors name the member.
class Fields {
 public:
  Fields(const Value& object = Object()) : object_(object) { object.object(); }
  static Fields parse(std::string_view json) { return parse_json(json); }

  const Object& members() const { return object_.object(); }
  const Value& operator[](std::string_view key) const { return members()[key]; }
  bool has(std::string_view key) const { return !(*this)[key].is_nothing(); }

  /// `T` is bool, int64_t, double, std::string, Fields, Value, or a vector of one of them.
  template <class T>
  T get(std::string_view key) const {
    require(has(key), "{} is missing", key);
    return with_context(key, [&] { return as<T>((*this)[key]); });
  }
  template <class T>
  std::optional<T> find(std::string_view key) const {
    return has(key) ? std::optional(get<T>(key)) : std::nullopt;
  }
  template <class T>
  T get(std::string_view key, const T& fallback) const {
    return find<T>(key).value_or(fallback);
  }
  /// Of a member that may be one item, a list of them, or absent.
  template <class T>
  std::vector<T> all(std::string_view key) const {
    if (!has(key)) return {};
    return (*this)[key].is_list() ? get<std::vector<T>>(key) : std::vector{get<T>(key)};
  }

 private:
  template <class T>
  static T as(const Value& value) {
    if constexpr (std::same_as<T, bool>) {
      return value.boolean();
    } else if constexpr (std::same_as<T, int64_t>) {
      return value.integer();
    } else if constexpr (std::same_as<T, double>) {
      return value.number();
    } else if constexpr (std::same_as<T, std::string>) {
      return value.string();
    } else if constexpr (requires { typename T::value_type; }) {
      T items;
      for (const Value& item : value.list()) items.push_back(as<typename T::value_type>(item));
      return items;
    } else {
      return value;
    }
  }

  Value object_;
};

/// As `with_context`, for a file's content: a wrong value in it is a `FileError`.
template <class Body>
decltype(auto) reading_file(std::string_view name, const Body& body) {
  try {
    return with_context(name, body);
  } catch (const InvalidArgument& error) {
    throw FileError(error.what());
  }
}

}  // namespace treadle::jinja
