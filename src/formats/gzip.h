#pragma once

#include <string>
#include <string_view>

namespace treadle::formats {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

/// Expands a file of one member, and checks its checksum.
std::string gunzip(std::string_view bytes);

}  // namespace treadle::formats
