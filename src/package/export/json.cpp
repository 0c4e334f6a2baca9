#include "package/export/json.h"

#include <algorithm>

namespace treadle::exporter {

Json::Json(const std::string& text) : text_("\"") {
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') text_ += '\\';
    text_ += static_cast<unsigned char>(letter) < ' ' ? formatted("\\u{:04x}", +letter) : std::string(1, letter);
  }
  text_ += '"';
}

Json Json::object(Members members) {
  Json json('{', '}');
  json.members_ = std::move(members);
  return json;
}

void Json::add_if_any(std::string key, Json value) {
  if (!value.members_.empty()) add(std::move(key), std::move(value));
}

std::string Json::label(const std::string& key) const { return text_[0] == '{' ? Json(key).text_ + ": " : ""; }

std::string Json::on_one_line() const {
  if (!is_container_) return text_;
  std::vector<std::string> parts;
  for (const auto& [key, value] : members_) parts.push_back(label(key) + value.on_one_line());
  return text_[0] + join(parts) + text_[1];
}

std::string Json::laid_out(size_t indent, size_t column) const {
  constexpr size_t width = 120;
  if (std::string line = on_one_line(); !is_container_ || column + line.size() < width) return line;
  const bool holds_numbers = text_[0] == '[' && std::ranges::all_of(members_, [](const auto& member) {
                               return !member.second.is_container_ && member.second.text_[0] != '"';
                             });
  std::string text(1, text_[0]);
  size_t used = width;
  for (const auto& [key, value] : members_) {
    const std::string part = label(key) + value.laid_out(indent + 2, indent + 2 + label(key).size());
    const bool shares_line = holds_numbers && used + part.size() + 2 < width;
    text += (shares_line ? " " : "\n" + std::string(indent + 2, ' ')) + part + ',';
    used = (shares_line ? used + 1 : indent + 2) + part.size() + 1;
  }
  text.pop_back();
  return text + '\n' + std::string(indent, ' ') + text_[1];
}

}  // namespace treadle::exporter
