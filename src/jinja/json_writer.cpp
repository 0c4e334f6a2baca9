#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "formats/utf8.h"
#include "jinja/json.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

class JsonWriter {
 public:
  explicit JsonWriter(const JsonStyle& style) : style_(style) {}

  void write(const Value& value) {
    switch (value.kind()) {
      case Value::Kind::none: return append("null");
      case Value::Kind::boolean:
      case Value::Kind::integer: return append(value.describe());
      case Value::Kind::real: return write_real(value.number());
      case Value::Kind::string: return write_string(value.string());
      case Value::Kind::list: return write_list(value.list());
      case Value::Kind::object: return write_object(value.object());
      default:
        if (value.is_undefined() && style_.javascript_numbers) return append("null");
        value.refuse("something that JSON can hold");
    }
  }

  std::string text;

 private:
  void append(std::string_view piece) {
    if (std::ssize(text) + std::ssize(piece) > style_.most_bytes)
      fail("the JSON text grows past the limit of {}", format_bytes(static_cast<double>(style_.most_bytes)));
    text += piece;
  }

  void write_real(double value) {
    if (style_.javascript_numbers) return append(std::isfinite(value) ? javascript_number(value) : "null");
    append(std::isfinite(value) ? python_number(value) : javascript_number(value));
  }

  void write_string(std::string_view content) {
    constexpr std::u32string_view special = U"\"\\\b\f\n\r\t";
    std::u32string quoted = U"\"";
    const auto escape = [&](uint32_t unit) { quoted += formats::from_utf8(formatted("\\u{:04x}", unit)); };
    for (const char32_t code : formats::from_utf8(content)) {
      if (const size_t at = special.find(code); at != std::u32string_view::npos) {
        quoted += {U'\\', U"\"\\bfnrt"[at]};
      } else if (code >= U' ' && (code < 0x7F || !style_.ensure_ascii)) {
        quoted += code;
      } else if (code < 0x10000) {
        escape(code);
      } else {
        escape(0xD800 + ((code - 0x10000) >> 10));
        escape(0xDC00 + (code & 0x3FF));
      }
    }
    append(formats::to_utf8(quoted + U'"'));
  }

  void break_line() {
    if (!style_.indent) return;
    append("\n");
    for (int i = 0; i < depth_; ++i) append(*style_.indent);
  }

  template <class WriteItem>
  void write_items(std::string_view brackets, size_t count, const WriteItem& write_item) {
    append(brackets.substr(0, 1));
    ++depth_;
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) append(style_.item_separator);
      break_line();
      write_item(i);
    }
    --depth_;
    if (count > 0) break_line();
    append(brackets.substr(1));
  }

  void write_list(const List& items) {
    write_items("[]", items.size(), [&](size_t i) { write(items[i]); });
  }

  void write_object(const Object& object) {
    std::vector<std::pair<std::string, const Value*>> members;
    for (const auto& [key, value] : object)
      members.emplace_back(key.is_string() ? key.string() : key.describe(), &value);
    if (style_.sort_keys) std::ranges::sort(members);
    write_items("{}", members.size(), [&](size_t i) {
      write_string(members[i].first);
      append(style_.key_separator);
      write(*members[i].second);
    });
  }

  const JsonStyle& style_;
  int depth_ = 0;
};

}  // namespace

std::string to_json(const Value& value, const JsonStyle& style) {
  JsonWriter writer(style);
  writer.write(value);
  return std::move(writer.text);
}

}  // namespace treadle::jinja
