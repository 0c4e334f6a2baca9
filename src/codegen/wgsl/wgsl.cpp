#include "codegen/wgsl/wgsl.h"

#include "base/log.h"
#include "codegen/wgsl/half_rounding.h"
#include "ir/legalize/fold_grid.h"
#include "ir/passes/passes.h"

namespace treadle::codegen::wgsl {

std::string generate(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target) {
  const ir::Kernel lowered = ir::lower(ir::fold_grid(traced, capabilities), capabilities);
  const ir::Kernel legal = protect_half_rounding(ir::legalize(lowered, capabilities, target.native), capabilities);
  std::string source = emit(legal, capabilities, target);
  if (debugging(Debug::source)) log_line(source);
  return source;
}

}  // namespace treadle::codegen::wgsl
