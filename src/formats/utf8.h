#pragma once

#include <string>
#include <string_view>

namespace treadle::formats {

/// What is not valid Unicode becomes the replacement character, in either direction.
std::string to_utf8(std::u32string_view text);
std::u32string from_utf8(std::string_view text);

}  // namespace treadle::formats
