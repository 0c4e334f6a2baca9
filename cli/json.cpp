#include "json.h"

#include <cstdio>

#include <nlohmann/json.hpp>

namespace treadle::cli {

Json::Json(bool value) : text_(value ? "true" : "false") {}
Json::Json(int64_t value) : text_(std::to_string(value)) {}
Json::Json(double value) : text_(nlohmann::json(value).dump()) {}

// Names and paths need not be UTF-8.
Json::Json(const std::string& value)
    : text_(nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json Json::array(const std::vector<Json>& items) {
  Json json;
  for (const Json& item : items) json.text_ += (json.text_.empty() ? "" : ", ") + item.text_;
  json.text_ = "[" + json.text_ + "]";
  return json;
}

Json Json::object(const std::vector<std::pair<std::string, Json>>& members) {
  Json json;
  for (const auto& [key, value] : members) {
    json.text_ += (json.text_.empty() ? "" : ", ") + Json(key).text_ + ": " + value.text_;
  }
  json.text_ = "{" + json.text_ + "}";
  return json;
}

void Json::print() const { std::puts(text_.c_str()); }

}  // namespace treadle::cli
