#pragma once

#include <string>
#include <string_view>

namespace treadle::formats {

inline bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

/// What is not valid Unicode becomes the replacement character, in either direction.
std::string to_utf8(std::u32string_view text);
std::u32string from_utf8(std::string_view text);
inline std::string valid_utf8(std::string_view text) { return to_utf8(from_utf8(text)); }

/// The bytes at the end of `text` that start a character and do not finish it.
size_t unfinished_bytes(std::string_view text);

/// Letter by letter, as the system's C.UTF-8 locale has them; without that locale, ASCII alone.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

}  // namespace treadle::formats
