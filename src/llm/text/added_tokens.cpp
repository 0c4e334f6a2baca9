#include "llm/text/added_tokens.h"

#include "formats/unicode.h"
#include "formats/utf8.h"

namespace treadle::llm {
namespace {

using formats::continues_character;

std::string_view first_character(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && continues_character(text[end])) ++end;
  return text.substr(0, end);
}

std::string_view last_character(std::string_view text) {
  size_t start = text.empty() ? 0 : text.size() - 1;
  while (start > 0 && continues_character(text[start])) --start;
  return text.substr(start);
}

bool is_of_kind(std::string_view character, bool (*kind)(char32_t)) {
  return !character.empty() && kind(formats::from_utf8(character)[0]);
}

}  // namespace

void AddedTokens::add(Entry entry) {
  if (!entry.text.empty()) by_first_byte_[static_cast<uint8_t>(entry.text[0])].push_back(std::move(entry));
}

void AddedTokens::split(std::string_view text, FunctionRef<void(std::string_view)> between,
                        FunctionRef<void(int32_t)> match) const {
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    const Entry* longest = nullptr;
    for (const Entry& entry : by_first_byte_[static_cast<uint8_t>(text[at])]) {
      if (text.substr(at).starts_with(entry.text) && (longest == nullptr || entry.text.size() > longest->text.size()))
        longest = &entry;
    }
    const size_t start = at;
    at += longest != nullptr ? longest->text.size() : 1;
    if (longest == nullptr) continue;
    if (longest->needs_whole_word && (is_of_kind(last_character(text.substr(0, start)), formats::is_word_character) ||
                                      is_of_kind(first_character(text.substr(at)), formats::is_word_character)))
      continue;

    std::string_view before = text.substr(done, start - done);
    while (longest->takes_space_before && is_of_kind(last_character(before), formats::is_white_space))
      before.remove_suffix(last_character(before).size());
    while (longest->takes_space_after && is_of_kind(first_character(text.substr(at)), formats::is_white_space))
      at += first_character(text.substr(at)).size();
    if (!before.empty()) between(before);
    match(longest->token);
    done = at;
  }
  if (done < text.size()) between(text.substr(done));
}

}  // namespace treadle::llm
