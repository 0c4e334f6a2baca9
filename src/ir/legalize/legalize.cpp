#include "ir/legalize/legalize.h"

#include "base/error.h"
#include "ir/passes/passes.h"

namespace treadle::ir {
namespace {

void require_served(const Kernel& kernel, DType dtype, const Capabilities& capabilities) {
  require<Unsupported>(dtype != DType::f64 || capabilities.float64,
                       "kernel {} uses float64, which this device lacks; cast to float32, or use another device",
                       kernel.name);
  require<Unsupported>(!is_complex(dtype) && dtype != DType::string,
                       "kernel {} uses {}, which this device cannot hold; use another device", kernel.name, dtype);
}

}  // namespace

Kernel legalize(const Kernel& lowered, const Capabilities& capabilities, const NativeFeatures& native) {
  bool has_narrow = false;
  bool has_wide = false;
  const auto survey = [&](Id id) {
    const Instruction& instruction = lowered[id];
    const DType dtype = instruction.type.dtype;
    require_served(lowered, dtype, capabilities);
    has_narrow |= dtype == DType::boolean ? is_memory(instruction.op) : bit_width(dtype) < 32;
    has_wide |= bit_width(dtype) == 64;
  };
  walk(lowered, lowered.declarations, survey);
  walk(lowered, lowered.body, survey);

  Kernel kernel = expand_arithmetic(lowered, capabilities);
  if (has_narrow) kernel = pack_narrow_types(kernel, capabilities, native);
  if (has_wide && !native.int64) kernel = split_wide_integers(kernel, capabilities);
  kernel = remove_dead_code(split_vectors(kernel, capabilities, native.partial_access));
  verify(kernel);
  return kernel;
}

}  // namespace treadle::ir
