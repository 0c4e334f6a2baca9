#include "codegen/wgsl/wgsl.h"

#include "base/log.h"
#include "codegen/wgsl/half_rounding.h"
#include "codegen/wgsl/stencil.h"
#include "ir/legalize/fold_grid.h"
#include "ir/passes/passes.h"

namespace treadle::codegen::wgsl {

ir::Kernel prepare(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target) {
  const ir::Kernel lowered = ir::lower(ir::fold_grid(traced, capabilities), capabilities);
  const ir::Kernel legal = ir::legalize(ir::refine_quotients(lowered, capabilities), capabilities, target.native);
  return protect_half_rounding(legal, capabilities);
}

std::string generate(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target) {
  std::string source = emit(prepare(traced, capabilities, target), capabilities, target);
  if (debugging(Debug::source)) log_line(source);
  return source;
}

}  // namespace treadle::codegen::wgsl
