#include "formats/utf8.h"

#include <bit>
#include <cstdint>
#include <locale>
#include <stdexcept>

namespace treadle::formats {
namespace {

constexpr char32_t replacement = 0xFFFD;

bool is_scalar_value(char32_t code) { return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF); }
int encoded_length(char32_t code) { return code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4; }

char32_t take_code_point(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  text.remove_prefix(1);
  const int length = std::countl_one(lead);
  if (length == 0) return lead;
  if (lead < 0xC2 || lead > 0xF4) return replacement;
  char32_t code = lead & 0x7F >> length;
  for (int i = 1; i < length; ++i) {
    if (text.empty() || (text[0] & 0xC0) != 0x80) return replacement;
    code = code << 6 | (text[0] & 0x3F);
    // A byte that no character could have here starts afresh, as Unicode recommends.
    const char32_t least = code << 6 * (length - 1 - i);
    if (!is_scalar_value(least) || encoded_length(least) != length) return replacement;
    text.remove_prefix(1);
  }
  return code;
}

std::string with_case(std::string_view text, wchar_t (*change)(wchar_t, const std::locale&)) {
  static const std::locale unicode = [] {
    try {
      return std::locale("C.UTF-8");
    } catch (const std::runtime_error&) {
      return std::locale::classic();
    }
  }();
  std::u32string codes = from_utf8(text);
  for (char32_t& code : codes) code = change(static_cast<wchar_t>(code), unicode);
  return to_utf8(codes);
}

}  // namespace

std::string to_lower(std::string_view text) { return with_case(text, std::tolower<wchar_t>); }
std::string to_upper(std::string_view text) { return with_case(text, std::toupper<wchar_t>); }

std::string to_utf8(std::u32string_view text) {
  std::string bytes;
  for (const char32_t given : text) {
    const char32_t code = is_scalar_value(given) ? given : replacement;
    const int length = encoded_length(code);
    bytes += static_cast<char>(length == 1 ? code : 0xFF00U >> length | code >> 6 * (length - 1));
    for (int i = length - 2; i >= 0; --i) bytes += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
  }
  return bytes;
}

std::u32string from_utf8(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) codes += take_code_point(text);
  return codes;
}

size_t unfinished_bytes(std::string_view text) {
  for (int count = 1; count <= 3 && count <= std::ssize(text); ++count) {
    const int length = std::countl_one(static_cast<uint8_t>(text[text.size() - count]));
    if (length != 1) return length > count && length <= 4 ? count : 0;
  }
  return 0;
}

}  // namespace treadle::formats
