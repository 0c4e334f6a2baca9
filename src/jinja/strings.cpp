#include "jinja/strings.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "formats/utf8.h"
#include "treadle/function_ref.h"

namespace treadle::jinja {
namespace {

using formats::continues_character;

std::string_view strip_while(std::string_view text, Ends ends, FunctionRef<bool(std::string_view)> is_unwanted) {
  while (ends != Ends::right && !text.empty() && is_unwanted(text.substr(0, character_size(text))))
    text.remove_prefix(character_size(text));
  while (ends != Ends::left && !text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && continues_character(text[last])) --last;
    if (!is_unwanted(text.substr(last))) break;
    text = text.substr(0, last);
  }
  return text;
}

std::string shift_case(std::string_view text, char from, char to) {
  std::string shifted(text);
  for (char& letter : shifted) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return shifted;
}

}  // namespace

size_t character_size(std::string_view text) {
  size_t size = std::min<size_t>(text.size(), 1);
  while (size < text.size() && continues_character(text[size])) ++size;
  return size;
}

size_t character_count(std::string_view text) { return text.size() - std::ranges::count_if(text, continues_character); }

std::vector<std::string_view> characters(std::string_view text) {
  std::vector<std::string_view> all;
  for (; !text.empty(); text.remove_prefix(all.back().size())) all.push_back(text.substr(0, character_size(text)));
  return all;
}

size_t find_text(std::string_view text, std::string_view needle, size_t from) {
  if (needle.size() <= 16 || from >= text.size()) return text.find(needle, from);
  const void* found = memmem(text.data() + from, text.size() - from, needle.data(), needle.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

bool is_white_space(std::string_view character) {
  const char32_t code = character.size() == 1 ? character[0] : formats::from_utf8(character.substr(0, 4))[0];
  return (code >= 9 && code <= 13) || (code >= 0x1C && code <= 0x20) || (code >= 0x2000 && code <= 0x200A) ||
         std::u32string_view(U"\x85\xA0\x1680\x2028\x2029\x202F\x205F\x3000").find(code) != std::u32string_view::npos;
}

std::string_view strip(std::string_view text, Ends ends) {
  return strip_while(text, ends, [](std::string_view character) { return is_white_space(character); });
}

std::string_view strip(std::string_view text, Ends ends, std::string_view unwanted) {
  std::set<std::string_view> set;
  for (; !unwanted.empty(); unwanted.remove_prefix(character_size(unwanted)))
    set.insert(unwanted.substr(0, character_size(unwanted)));
  return strip_while(text, ends, [&](std::string_view character) { return set.contains(character); });
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator, int64_t most) {
  std::vector<std::string_view> parts;
  for (size_t end; std::ssize(parts) != most && (end = find_text(text, separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> split_words(std::string_view text, int64_t most) {
  std::vector<std::string_view> words;
  while (!(text = strip(text, Ends::left)).empty()) {
    const std::string_view rest = strip_while(text, Ends::left, [&](std::string_view character) {
      return std::ssize(words) == most || !is_white_space(character);
    });
    words.push_back(text.substr(0, text.size() - rest.size()));
    text = rest;
  }
  return words;
}

std::string to_upper(std::string_view text) { return shift_case(text, 'a', 'A'); }
std::string to_lower(std::string_view text) { return shift_case(text, 'A', 'a'); }

std::string capitalize(std::string_view text) {
  return text.empty() ? "" : to_upper(text.substr(0, 1)) + to_lower(text.substr(1));
}

std::string normalize_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string lines;
  lines.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") lines += text[i] == '\r' ? '\n' : text[i];
  }
  return lines;
}

std::string excerpt(std::string_view text, size_t most_bytes) {
  std::u32string start = formats::from_utf8(text.substr(0, most_bytes));
  std::ranges::replace_if(start, [](char32_t code) { return code < U' '; }, U' ');
  return formats::to_utf8(start) + (text.size() > most_bytes ? "..." : "");
}

}  // namespace treadle::jinja
