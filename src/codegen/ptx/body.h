#pragma once

#include "codegen/ptx/emitter.h"

namespace treadle::ptx {

/// Writes the kernel's instructions, once its declarations are defined.
void emit_body(Emitter& out);

}  // namespace treadle::ptx
