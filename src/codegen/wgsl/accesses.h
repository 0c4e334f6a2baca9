#pragma once

#include "codegen/text/body.h"
#include "codegen/wgsl/arrays.h"

namespace treadle::codegen::wgsl {

/// Writes the `load`, `store` or `atomic` numbered `id`.
void write_access(Body& body, ir::Id id, const Array& array);

}  // namespace treadle::codegen::wgsl
