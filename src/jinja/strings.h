#pragma once

#include <string>
#include <string_view>
#include <vector>

// Python's string operations on UTF-8. Only ASCII letters have a case.
namespace treadle::jinja {

enum class Ends : uint8_t { left = 1, right = 2, both = 3 };

/// The bytes of the character that `text` starts with.
size_t character_size(std::string_view text);
size_t character_count(std::string_view text);
std::vector<std::string_view> characters(std::string_view text);

/// Like `find`, but in linear time whatever the needle.
size_t find_text(std::string_view text, std::string_view needle, size_t from = 0);

/// Whether the one character is white space to Unicode.
bool is_white_space(std::string_view character);
std::string_view strip(std::string_view text, Ends ends = Ends::both);
std::string_view strip(std::string_view text, Ends ends, std::string_view unwanted);

/// Cuts at most `most` times, unless that is negative.
std::vector<std::string_view> split(std::string_view text, std::string_view separator, int64_t most = -1);
std::vector<std::string_view> split_words(std::string_view text, int64_t most = -1);

std::string to_upper(std::string_view text);
std::string to_lower(std::string_view text);
std::string capitalize(std::string_view text);

/// Without a byte-order mark, and with every line ending in a line feed.
std::string normalize_lines(std::string_view text);

/// The start of `text`, on one line and as valid UTF-8, for a message.
std::string excerpt(std::string_view text, size_t most_bytes = 60);

}  // namespace treadle::jinja
