#pragma once

#include <string>
#include <string_view>

namespace treadle::formats {

/// NFD, or NFC if it `composes`; `for_compatibility` makes those NFKD and NFKC. The text must be valid UTF-8.
std::string normal_form(std::string_view text, bool composes, bool for_compatibility);

bool is_white_space(char32_t code);
/// A letter, a digit, a mark, a joiner or a connector such as the underscore.
bool is_word_character(char32_t code);

}  // namespace treadle::formats
