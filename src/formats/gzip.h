#pragma once

#include <string>
#include <string_view>

namespace treadle::formats {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

/// Expands a file's members, one after another, and checks their checksums.
std::string gunzip(std::string_view bytes);

}  // namespace treadle::formats
