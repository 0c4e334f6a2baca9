#include "device/exiting.h"

#include <atomic>
#include <cstdlib>

namespace treadle::device {
namespace {

std::atomic<bool> exiting = false;

}  // namespace

bool is_exiting() { return exiting; }

void watch_for_exit() {
  std::atexit([] { exiting = true; });
}

}  // namespace treadle::device
