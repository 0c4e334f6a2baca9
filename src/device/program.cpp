#include "device/program.h"

#include <algorithm>

namespace treadle::device {

Signature Signature::of(const ir::Kernel& kernel) {
  Signature signature{.name = kernel.name, .launch = kernel.launch};
  const std::vector<ir::Id> globals = kernel.declared(ir::Op::global);
  for (const ir::Id id : globals) {
    const ir::Instruction& global = kernel[id];
    signature.buffers.push_back({global.attribute<int>(0), global.type.dtype, global.expr, global.attribute<bool>(1)});
  }
  for (const ir::Id id : kernel.declared(ir::Op::scalar))
    signature.scalars.push_back({kernel[id].name, kernel[id].type.dtype});
  for (const ir::Id id : kernel.declared(ir::Op::tensor_map)) {
    const auto buffer = static_cast<int>(std::ranges::find(globals, kernel[id].operands[0]) - globals.begin());
    signature.tensor_maps.push_back({buffer, kernel.tensor_maps[kernel[id].attribute(0)]});
  }
  return signature;
}

sym::Bindings Signature::bindings(const std::vector<Scalar>& values) const {
  sym::Bindings named;
  for (size_t i = 0; i < scalars.size(); ++i) {
    if (is_integer(scalars[i].dtype)) named[scalars[i].name] = values[i].to_integer();
  }
  return named;
}

}  // namespace treadle::device
