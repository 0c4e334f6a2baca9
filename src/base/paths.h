#pragma once

#include <algorithm>
#include <filesystem>

namespace treadle {

/// Both paths are canonical.
inline bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace treadle
