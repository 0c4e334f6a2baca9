#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace treadle::cli {

/// A value that has been written as JSON.
class Json {
 public:
  Json(bool value);
  Json(int64_t value);
  Json(double value);
  Json(const std::string& value);
  Json(const char* value) : Json(std::string(value)) {}

  static Json array(const std::vector<Json>& items);
  static Json object(const std::vector<std::pair<std::string, Json>>& members);

  const std::string& text() const { return text_; }
  void print() const;

 private:
  Json() = default;

  std::string text_;
};

}  // namespace treadle::cli
