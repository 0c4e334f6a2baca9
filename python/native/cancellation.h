#pragma once

#include <chrono>

#include "bindings.h"
#include "treadle/cancel.h"

namespace treadle::python {

/// Lets go of the interpreter for long work, and takes it back now and then to see whether to stop: for a signal such
/// as Ctrl-C, or because `cancelled`, a callable or None, says so.
class Interruptible {
 public:
  explicit Interruptible(nb::handle cancelled = nb::none());

  /// Once, when the module is imported.
  static void find_main_thread();

 private:
  bool should_stop();

  nb::handle cancelled_;
  bool handles_signals_;
  std::chrono::steady_clock::time_point next_look_;
  CancellationScope scope_;
  nb::gil_scoped_release released_;
};

}  // namespace treadle::python
