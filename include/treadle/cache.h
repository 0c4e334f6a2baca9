#pragma once

#include <cstdint>
#include <string>

#include "treadle/export.h"

namespace treadle {

/// The compiled kernels that are kept on disk, for all devices.
struct CacheInfo {
  std::string directory;  ///< TREADLE_CACHE_DIR, or else `treadle` in the user's cache folder.
  int64_t kernels = 0;
  int64_t bytes = 0;
};

TREADLE_API CacheInfo cache_info();

/// Safe while other processes use the cache. Files in its folder that are not Treadle's stay.
TREADLE_API void clear_cache();

}  // namespace treadle
