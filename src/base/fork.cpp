#include "base/fork.h"

#include <pthread.h>

#include "base/error.h"

namespace treadle {

void claim_process() {
  static bool is_forked = false;
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  require<Unsupported>(!is_forked,
                       "this process was forked from one that had already used Treadle; spawn it instead, or fork "
                       "before opening a device");
}

}  // namespace treadle
