#pragma once

#include "treadle/function_ref.h"

namespace treadle {

/// Runs `call`, and returns false if it calls `abort`, as a Rust library does when it panics behind a C interface.
/// Nothing that `call` started is unwound, so it must hold nothing to destroy, and what it worked on is then lost.
///
/// The first use installs a handler for SIGABRT. Every other abort goes on to the handler from before.
bool survives_abort(FunctionRef<void()> call);

}  // namespace treadle
