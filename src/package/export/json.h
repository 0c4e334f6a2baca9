#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include "base/format.h"

namespace treadle::exporter {

/// A JSON value on its way into a file that people will read: members keep their order, and what fits a line takes one.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}
  /// A float is written with the digits that float32 needs.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Json(Number number) {
    text_ = std::floating_point<Number> ? formatted("{}", static_cast<float>(number)) : formatted("{}", number);
  }

  static Json object(Members members = {});
  template <class Item = Json>
  static Json list(const std::vector<Item>& items = {}) {
    Json json('[', ']');
    for (const Item& item : items) json.push(item);
    return json;
  }

  void push(Json item) { members_.emplace_back("", std::move(item)); }
  void add(std::string key, Json value) { members_.emplace_back(std::move(key), std::move(value)); }
  /// Leaves out an empty list or object.
  void add_if_any(std::string key, Json value);

  std::string document() const { return laid_out(0, 0) + "\n"; }

 private:
  Json(char open, char close) : text_{open, close}, is_container_(true) {}

  std::string label(const std::string& key) const;
  std::string on_one_line() const;
  std::string laid_out(size_t indent, size_t column) const;

  std::string text_;  ///< A scalar, or a container's brackets.
  bool is_container_ = false;
  Members members_;
};

}  // namespace treadle::exporter
