#include "treadle/cache.h"

#include <cinttypes>
#include <cstdio>
#include <memory>

#include "command.h"
#include "json.h"
#include "text.h"
#include "treadle/error.h"

namespace treadle::cli {

Action cache(Arguments& arguments) {
  const auto action = std::make_shared<std::string>("show");
  arguments.choice("action", {"show", "clear"}, *action, "What to do");
  return [action](const CommonOptions& common) {
    if (*action == "clear") clear_cache();
    const CacheInfo info = cache_info();
    if (*action == "clear" && info.kernels > 0) throw FileError(info.directory + ": some kernels could not be removed");
    if (common.json) {
      Json::object({{"directory", info.directory}, {"kernels", info.kernels}, {"bytes", info.bytes}}).print();
    } else {
      std::printf("%s: %" PRId64 " kernels, %s\n", info.directory.c_str(), info.kernels,
                  describe_bytes(info.bytes).c_str());
    }
    return Exit::success;
  };
}

}  // namespace treadle::cli
