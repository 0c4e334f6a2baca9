#pragma once

#include <optional>

#include "jinja/value.h"

namespace treadle::jinja {

/// Keeps the order of members, and allows a byte-order mark. Throws `FileError` with the line and column.
Value parse_json(std::string_view text);

/// The options of Python's `json.dumps`.
struct JsonStyle {
  std::optional<std::string> indent;  ///< With none, all is on one line.
  std::string item_separator = ", ";  ///< Use "," with an indent.
  std::string key_separator = ": ";
  bool sort_keys = false;
  bool ensure_ascii = false;
  bool javascript_numbers = false;  ///< 2 for 2.0, and null for what is not finite.
  int64_t most_bytes = INT64_MAX;

  static JsonStyle indented() { return {.indent = "  ", .item_separator = ","}; }
};

std::string to_json(const Value& value, const JsonStyle& style = {});

}  // namespace treadle::jinja
