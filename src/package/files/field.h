#pragma once

#include <utility>

#include "base/format.h"
#include "jinja/value.h"

namespace treadle::package {

/// A place in a JSON file, which may be absent. Whatever is wrong with it throws `FileError` with the file and the
/// path.
class Field {
 public:
  Field() = default;
  Field(jinja::Value value, std::string path) : value_(std::move(value)), path_(std::move(path)) {}

  /// The whole of a file, which must be an object.
  static Field parse(std::string_view text, const std::string& file);

  explicit operator bool() const { return !value_.is_undefined(); }
  const jinja::Value& value() const { return value_; }
  /// Such as "manifest.json: variants[2].when[0]".
  const std::string& path() const { return path_; }

  Field operator[](std::string_view key) const;
  /// These are empty if it is absent.
  std::vector<Field> items(size_t most = SIZE_MAX) const;
  std::vector<std::pair<std::string, Field>> members(size_t most = SIZE_MAX) const;

  const Field& required() const;
  /// Refuses any other key.
  void allow(std::initializer_list<std::string_view> keys) const;

  const std::string& text() const;
  std::string text_or(std::string_view fallback) const { return std::string(*this ? text() : fallback); }
  const std::string& identifier() const;
  /// The position of its text among `choices`.
  size_t choice(std::initializer_list<std::string_view> choices) const;
  bool flag(bool fallback = false) const;
  double number() const;
  double number_or(double fallback) const { return *this ? number() : fallback; }
  int64_t integer(int64_t least = INT64_MIN, int64_t most = INT64_MAX) const;

  template <class... Args>
  void check(bool holds, std::string_view pattern, const Args&... arguments) const {
    if (!holds) refuse(formatted(pattern, arguments...));
  }
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  void expect(bool holds, std::string_view what) const;

  jinja::Value value_;
  std::string path_;
};

bool is_identifier(std::string_view text);

}  // namespace treadle::package
