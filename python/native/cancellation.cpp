#include "cancellation.h"

namespace treadle::python {
namespace {

/// Another thread may keep the interpreter for 5 ms each time that we ask for it.
constexpr std::chrono::milliseconds between_looks(50);

/// Python runs signal handlers on this thread alone.
unsigned long main_thread = 0;

}  // namespace

void Interruptible::find_main_thread() {
  main_thread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
}

Interruptible::Interruptible(nb::handle cancelled)
    : cancelled_(cancelled),
      handles_signals_(PyThread_get_thread_ident() == main_thread),
      next_look_(std::chrono::steady_clock::now() + between_looks),
      scope_([this] { return should_stop(); }) {}

bool Interruptible::should_stop() {
  if ((!handles_signals_ && cancelled_.is_none()) || std::chrono::steady_clock::now() < next_look_) return false;
  const nb::gil_scoped_acquire gil;
  next_look_ = std::chrono::steady_clock::now() + between_looks;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  return !cancelled_.is_none() && static_cast<bool>(nb::bool_(cancelled_()));
}

}  // namespace treadle::python
