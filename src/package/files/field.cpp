#include "package/files/field.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "jinja/json.h"
#include "jinja/strings.h"

namespace treadle::package {

Field Field::parse(std::string_view text, const std::string& file) {
  Field whole(with_context(file, [&] { return jinja::parse_json(text); }), file + ":");
  whole.expect(whole.value_.is_object(), "an object");
  return whole;
}

Field Field::operator[](std::string_view key) const {
  expect(!*this || value_.is_object(), "an object");
  return {*this ? value_.object()[key] : jinja::Value(),
          path_ + (path_.ends_with(':') ? " " : ".") + jinja::excerpt(key)};
}

std::vector<Field> Field::items(size_t most) const {
  std::vector<Field> all;
  if (!*this) return all;
  expect(value_.is_list(), "a list");
  check(value_.list().size() <= most, "it has {} items, but the limit is {}", value_.list().size(), most);
  for (const jinja::Value& item : value_.list()) all.emplace_back(item, formatted("{}[{}]", path_, all.size()));
  return all;
}

std::vector<std::pair<std::string, Field>> Field::members(size_t most) const {
  std::vector<std::pair<std::string, Field>> all;
  if (!*this) return all;
  expect(value_.is_object(), "an object");
  check(value_.object().size() <= most, "it has {} members, but the limit is {}", value_.object().size(), most);
  for (const auto& [key, member] : value_.object()) all.emplace_back(key.string(), (*this)[key.string()]);
  return all;
}

const Field& Field::required() const {
  check(static_cast<bool>(*this), "it is missing");
  return *this;
}

void Field::allow(std::initializer_list<std::string_view> keys) const {
  if (!*this) return;
  expect(value_.is_object(), "an object");
  for (const auto& [key, member] : value_.object()) {
    if (std::ranges::count(keys, key.string()) == 0)
      (*this)[key.string()].refuse("unknown key; the known ones are " + join(keys));
  }
}

const std::string& Field::text() const {
  expect(value_.is_string(), "a string");
  return value_.string();
}

const std::string& Field::identifier() const {
  expect(is_identifier(text()), "a name of letters, digits and underscores");
  return text();
}

size_t Field::choice(std::initializer_list<std::string_view> choices) const {
  const auto* found = std::ranges::find(choices, text());
  if (found == choices.end()) expect(false, "one of " + join(choices));
  return found - choices.begin();
}

bool Field::flag(bool fallback) const {
  expect(!*this || value_.is_boolean(), "true or false");
  return *this ? value_.boolean() : fallback;
}

double Field::number() const {
  expect(value_.is_number(), "a number");
  return value_.number();
}

int64_t Field::integer(int64_t least, int64_t most) const {
  expect(value_.is_integer() || (number() == std::floor(number()) && std::abs(number()) < 0x1p63), "an integer");
  check(value_.integer() >= least, "expected at least {}, got {}", least, value_.integer());
  check(value_.integer() <= most, "expected at most {}, got {}", most, value_.integer());
  return value_.integer();
}

void Field::expect(bool holds, std::string_view what) const {
  if (!holds)
    refuse(*this ? formatted("expected {}, got {}", what, value_.describe())
                 : formatted("it is missing; expected {}", what));
}

void Field::refuse(std::string_view problem) const {
  fail<FileError>("{}{} {}", path_, path_.ends_with(':') ? "" : ":", problem);
}

bool is_identifier(std::string_view text) {
  constexpr size_t longest = 200;
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  return !text.empty() && text.size() <= longest && !is_digit(text[0]) && std::ranges::all_of(text, [&](char letter) {
    return is_digit(letter) || letter == '_' || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
  });
}

}  // namespace treadle::package
