#include "jinja/lexer.h"

#include <algorithm>
#include <charconv>

#include "base/decimal.h"
#include "base/error.h"
#include "formats/utf8.h"
#include "jinja/strings.h"

namespace treadle::jinja {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_name_letter(char letter) {
  return is_digit(letter) || letter == '_' || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

class Lexer {
 public:
  Lexer(std::string source, const Options& options, int& line)
      : source_(std::move(source)), rest_(source_), options_(options), line_(line) {
    line_ = 1;
  }

  std::vector<Token> read_template() {
    while (!rest_.empty()) {
      read_text(find_tag());
      if (!rest_.empty()) read_tag();
    }
    return finish();
  }

  std::vector<Token> read_expression() {
    while (skip_space(), !rest_.empty()) read_token();
    return finish();
  }

 private:
  static constexpr size_t nowhere = std::string_view::npos;

  char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_space() { take(rest_.size() - strip(rest_, Ends::left).size()); }
  void add(Token::Kind kind, std::string_view text, Value value = {}) {
    tokens_.push_back({kind, line_, std::string(text), std::move(value)});
  }

  std::vector<Token> finish() {
    add(Token::Kind::end, "the end");
    return std::move(tokens_);
  }

  size_t find_tag() const {
    size_t at = rest_.find('{');
    while (at != nowhere && peek(at + 1) != '{' && peek(at + 1) != '%' && peek(at + 1) != '#')
      at = rest_.find('{', at + 1);
    return std::min(at, rest_.size());
  }

  /// The text before the tag at `size`, less the white space that the tag removes.
  void read_text(size_t size) {
    std::string_view text = rest_.substr(0, size);
    if (peek(size + 2) == '-') {
      text = strip(text, Ends::right);
    } else if (options_.lstrip_blocks && size < rest_.size() && peek(size + 1) != '{' && peek(size + 2) != '+') {
      const size_t kept = text.find_last_not_of(" \t") + 1;
      const char* indentation = text.data() + kept;
      if (indentation == source_.data() || indentation[-1] == '\n') text = text.substr(0, kept);
    }
    if (!text.empty()) add(Token::Kind::text, text);
    take(size);
  }

  /// After a tag that ended with `sign` before its closing mark.
  void trim_after(char sign, bool is_block) {
    if (sign == '-') return skip_space();
    if (is_block && options_.trim_blocks && sign != '+' && peek() == '\n') take(1);
  }

  /// The size of the tag `{% word %}` at `start`, or 0.
  size_t bare_tag_size(size_t start, std::string_view word) const {
    std::string_view tag = rest_.substr(start);
    for (const std::string_view part : {std::string_view("{%"), word, std::string_view("%}")}) {
      if (part == "%}" && (tag.starts_with('-') || tag.starts_with('+'))) tag.remove_prefix(1);
      if (!tag.starts_with(part)) return 0;
      tag.remove_prefix(part.size());
      if (part == "{%" && (tag.starts_with('-') || tag.starts_with('+'))) tag.remove_prefix(1);
      if (part != "%}") tag = strip(tag, Ends::left);
    }
    return rest_.size() - start - tag.size();
  }

  void read_raw(size_t opening) {
    trim_after(take(opening)[opening - 3], false);
    size_t end = rest_.find("{%");
    while (end != nowhere && bare_tag_size(end, "endraw") == 0) end = rest_.find("{%", end + 1);
    require(end != nowhere, "'raw' has no 'endraw'");
    read_text(end);
    const size_t closing = bare_tag_size(0, "endraw");
    trim_after(take(closing)[closing - 3], true);
  }

  void read_comment() {
    const size_t end = rest_.find("#}");
    require(end != nowhere, "a comment is not closed");
    const char sign = end > 0 ? rest_[end - 1] : ' ';
    take(end + 2);
    trim_after(sign, true);
  }

  void read_tag() {
    if (const size_t size = bare_tag_size(0, "raw")) return read_raw(size);
    const std::string_view opening = take(2);
    if (peek() == '-' || peek() == '+') take(1);
    if (opening == "{#") return read_comment();
    const bool is_block = opening == "{%";
    const std::string_view closing = is_block ? "%}" : "}}";
    const int first_line = line_;
    add(is_block ? Token::Kind::open_statement : Token::Kind::open_print, opening);
    for (int braces = 0;; read_token()) {
      skip_space();
      if (rest_.empty()) {
        line_ = first_line;
        fail("'{}' is not closed", opening);
      }
      const char sign = peek() == '-' || (peek() == '+' && is_block) ? peek() : '\0';
      const size_t at = sign != '\0' ? 1 : 0;
      if (braces <= 0 && rest_.substr(at).starts_with(closing)) {
        add(Token::Kind::close, closing);
        take(at + 2);
        return trim_after(sign, is_block);
      }
      braces += peek() == '{' ? 1 : peek() == '}' ? -1 : 0;
    }
  }

  void read_token() {
    if (is_digit(peek())) return read_number();
    if (peek() == '"' || peek() == '\'') return read_string();
    if (is_name_letter(peek()))
      return add(Token::Kind::name, take(std::ranges::find_if_not(rest_, is_name_letter) - rest_.begin()));
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (rest_.starts_with(pair)) return add(Token::Kind::symbol, take(2));
    }
    if (std::string_view("+-*/%~<>=()[]{},.:|").find(peek()) == nowhere)
      fail("unexpected character '{}'", excerpt(rest_.substr(0, character_size(rest_))));
    add(Token::Kind::symbol, take(1));
  }

  void read_number() {
    if (rest_.starts_with("0x")) return read_hexadecimal();
    const auto after_digits = [&](size_t at) {
      while (is_digit(peek(at)) || (peek(at) == '_' && is_digit(peek(at + 1)))) ++at;
      return at;
    };
    const size_t whole = after_digits(0);
    size_t size = whole;
    // In `pairs.0.1`, both are indices.
    if (tokens_.empty() || tokens_.back().kind != Token::Kind::symbol || tokens_.back().text != ".") {
      if (peek(size) == '.' && is_digit(peek(size + 1))) size = after_digits(size + 1);
      const size_t exponent = size + (peek(size + 1) == '-' || peek(size + 1) == '+' ? 2 : 1);
      if ((peek(size) | 0x20) == 'e' && is_digit(peek(exponent))) size = after_digits(exponent);
    }
    std::string digits(take(size));
    std::erase(digits, '_');
    const char* end = digits.data() + digits.size();
    int64_t integer = 0;
    if (size == whole && std::from_chars(digits.data(), end, integer).ec == std::errc())
      return add(Token::Kind::literal, digits, integer);
    double real = 0;
    require(read_decimal(digits, real).ec == std::errc(), "{} is out of range", excerpt(digits));
    add(Token::Kind::literal, digits, real);
  }

  void read_hexadecimal() {
    int64_t integer = 0;
    const auto [end, error] = std::from_chars(rest_.data() + 2, rest_.data() + rest_.size(), integer, 16);
    require(error == std::errc() && peek(2) != '-', "a hexadecimal number is malformed or out of range");
    add(Token::Kind::literal, take(end - rest_.data()), integer);
  }

  void read_string() {
    const int first_line = line_;
    const char quote = take(1)[0];
    std::string content;
    while (!rest_.empty() && peek() != quote) content += peek() == '\\' ? read_escape() : std::string(take(1));
    if (take(1).empty()) {
      line_ = first_line;
      fail("a string is not closed");
    }
    add(Token::Kind::literal, "a string", std::move(content));
  }

  std::string read_escape() {
    const char letter = peek(1);
    const std::string_view written = take(2);
    if (letter == '\n') return "";
    if (const size_t at = std::string_view("\\'\"abfnrtv0").find(letter); at != nowhere)
      return {"\\'\"\a\b\f\n\r\t\v\0"[at]};
    const size_t size = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (size == 0) return std::string(written);
    const std::string_view digits = take(size);
    uint32_t code = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
    require(static_cast<size_t>(end - digits.data()) == size, "'{}' needs {} hexadecimal digits", written, size);
    return formats::to_utf8(std::u32string(1, code));
  }

  std::string source_;
  std::string_view rest_;
  Options options_;
  int& line_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize_template(std::string_view source, const Options& options, int& line) {
  std::string lines = normalize_lines(source);
  if (!options.keep_trailing_newline && lines.ends_with('\n')) lines.pop_back();
  return Lexer(std::move(lines), options, line).read_template();
}

std::vector<Token> tokenize_expression(std::string_view source, int& line) {
  return Lexer(std::string(source), {}, line).read_expression();
}

}  // namespace treadle::jinja
