#pragma once

#include "graph/executor.h"

// How the tuner learns what a routine runs.
namespace treadle::graph {

struct ObservedRun {
  Device device;
  Options options;
  std::shared_ptr<const SizedPlan> sized;
  sym::Bindings values;           ///< Of all the plan's symbols.
  std::vector<Tensor> arguments;  ///< On the device.
};

/// `trace` makes the run's graph anew. The device may be locked, so an observer must compile nothing.
using RunObserver = FunctionRef<void(ObservedRun run, FunctionRef<FusedGraph()> trace)>;

/// Calls `work`, and `observer` before each run of a plan that it makes on this thread.
void observe_runs(FunctionRef<void()> work, RunObserver observer);

/// Null outside `observe_runs`. Whatever runs a plan must tell it.
const RunObserver* run_observer();

}  // namespace treadle::graph
