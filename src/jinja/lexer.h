#pragma once

#include "jinja/options.h"

namespace treadle::jinja {

struct Token {
  enum class Kind : uint8_t { text, open_print, open_statement, close, name, literal, symbol, end };

  Kind kind;
  int line;
  std::string text;  ///< As it is written, but for `literal`.
  Value value;       ///< Of a literal.
};

// Both end with an `end` token. They keep `line` at where they are, so that the caller can place an error.

/// White space is already trimmed from the text between tags.
std::vector<Token> tokenize_template(std::string_view source, const Options& options, int& line);
std::vector<Token> tokenize_expression(std::string_view source, int& line);

}  // namespace treadle::jinja
