#pragma once

#include "codegen/wgsl/arrays.h"
#include "codegen/wgsl/body.h"

namespace treadle::codegen::wgsl {

/// Writes the `load`, `store` or `atomic` numbered `id`.
void write_access(Body& body, ir::Id id, const Array& array);

}  // namespace treadle::codegen::wgsl
