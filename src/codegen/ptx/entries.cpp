#include "codegen/ptx/entries.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.h"

namespace treadle::ptx {
namespace {

/// Splits PTX into words, directives and punctuation, and drops comments and strings.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next() {
    while (skip("//", "\n") || skip("/*", "*/") || skip("\"", "\"") || skip_space()) {
    }
    size_t length = std::min<size_t>(1, rest_.size());
    if (length == 1 && (is_word(rest_[0]) || rest_[0] == '.')) {
      while (length < rest_.size() && is_word(rest_[length])) ++length;
    }
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return token;
  }

 private:
  static bool is_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '%'; }

  bool skip(std::string_view opening, std::string_view closing) {
    if (!rest_.starts_with(opening)) return false;
    const size_t end = rest_.find(closing, opening.size());
    rest_.remove_prefix(end == std::string_view::npos ? rest_.size() : end + closing.size());
    return true;
  }

  bool skip_space() {
    if (rest_.empty() || std::isspace(static_cast<unsigned char>(rest_[0])) == 0) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view rest_;
};

/// 0 unless all of `text` is a decimal number.
int number_in(std::string_view text) {
  int value = 0;
  return std::from_chars(text.data(), text.data() + text.size(), value).ptr == text.data() + text.size() ? value : 0;
}

/// Reads such words as `.param .u64 .ptr .global .align 8 x` or `.param .align 4 .b8 y [ 12 ]`.
Parameter read_parameter(const std::vector<std::string_view>& words) {
  using Kind = Parameter::Kind;
  Parameter parameter;
  const auto bracket = std::ranges::find(words, "[");
  if (bracket != words.begin()) parameter.name = bracket[-1];
  for (const std::string_view word : words) {
    if (word == ".ptr") parameter.kind = Kind::pointer;
    if (word.size() < 3 || word[0] != '.' || number_in(word.substr(2)) == 0) continue;
    parameter.bytes = number_in(word.substr(2)) / 8;
    parameter.kind = word[1] == 'f' ? Kind::real : word[1] == 'b' ? Kind::untyped : Kind::integer;
  }
  if (bracket != words.end()) {
    parameter.kind = Kind::structure;
    parameter.bytes *= words.end() - bracket == 3 ? number_in(bracket[1]) : 0;
  }
  require(parameter.bytes > 0, "cannot read the parameter '{}'", join(words, " "));
  return parameter;
}

std::vector<Parameter> read_parameters(Tokens& tokens) {
  std::vector<Parameter> parameters;
  std::vector<std::string_view> words;
  for (std::string_view token; token != ")";) {
    token = tokens.next();
    require(!token.empty(), "the text ends among its parameters");
    if (token != "," && token != ")") {
      words.push_back(token);
    } else if (!words.empty()) {
      parameters.push_back(read_parameter(words));
      words.clear();
    }
  }
  return parameters;
}

}  // namespace

std::vector<Entry> read_entries(std::string_view text) {
  std::vector<Entry> entries;
  Tokens tokens(text);
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token != ".entry") continue;
    Entry& entry = entries.emplace_back(Entry{std::string(tokens.next())});
    if (tokens.next() == "(")
      entry.parameters = with_context("PTX entry " + entry.name, [&] { return read_parameters(tokens); });
  }
  return entries;
}

}  // namespace treadle::ptx
