#include "graph/observation.h"

#include <utility>

namespace treadle::graph {
namespace {

thread_local const RunObserver* current_observer = nullptr;

}  // namespace

void observe_runs(FunctionRef<void()> work, RunObserver observer) {
  const RunObserver* const outer = std::exchange(current_observer, &observer);
  try {
    work();
  } catch (...) {
    current_observer = outer;
    throw;
  }
  current_observer = outer;
}

const RunObserver* run_observer() { return current_observer; }

}  // namespace treadle::graph
