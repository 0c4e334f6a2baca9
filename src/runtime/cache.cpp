#include "treadle/cache.h"

#include "runtime/disk_cache.h"

namespace treadle {

CacheInfo cache_info() {
  const runtime::DiskCache::Contents contents = runtime::DiskCache().contents();
  return {runtime::DiskCache::default_directory(), contents.entries, contents.bytes};
}

void clear_cache() { runtime::DiskCache().shrink_to(0); }

}  // namespace treadle
