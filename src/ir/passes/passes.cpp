#include "ir/passes/passes.h"

#include "base/log.h"
#include "ir/math/expand_math.h"

namespace treadle::ir {

Kernel simplify(const Kernel& traced, const Capabilities& capabilities) {
  Kernel kernel = specialize(traced, capabilities);
  if (!kernel.declared(Op::local).empty()) kernel = promote_arrays(kernel, capabilities);
  kernel = remove_dead_code(std::move(kernel));
  if (capabilities.max_vector_bytes > 0) kernel = remove_dead_code(vectorize(kernel, capabilities));
  if (debugging(Debug::ir)) log_line(to_string(kernel));
  return kernel;
}

Kernel lower(const Kernel& traced, const Capabilities& capabilities) {
  Kernel kernel = lower_indices(expand_math(simplify(traced, capabilities), capabilities), capabilities);
  kernel = remove_dead_code(std::move(kernel));
  verify(kernel);
  return kernel;
}

}  // namespace treadle::ir
