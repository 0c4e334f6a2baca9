#include "base/abort_trap.h"

#include <csetjmp>
#include <csignal>
#include <utility>

namespace treadle {
namespace {

thread_local sigjmp_buf* landing = nullptr;
struct sigaction earlier_action;

void on_abort(int signal) {
  if (landing != nullptr) siglongjmp(*landing, 1);
  sigaction(signal, &earlier_action, nullptr);
  raise(signal);
}

bool install_handler() {
  struct sigaction action{};
  action.sa_handler = on_abort;
  // The signal stays unblocked, so the jump has no mask to restore.
  action.sa_flags = SA_NODEFER;
  return sigaction(SIGABRT, &action, &earlier_action) == 0;
}

}  // namespace

bool survives_abort(FunctionRef<void()> call) {
  [[maybe_unused]] static const bool installed = install_handler();
  sigjmp_buf here;
  sigjmp_buf* const outer = std::exchange(landing, &here);
  if (sigsetjmp(here, 0) != 0) {
    landing = outer;
    return false;
  }
  call();
  landing = outer;
  return true;
}

}  // namespace treadle
