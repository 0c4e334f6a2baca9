#include "codegen/wgsl/half_rounding.h"

#include "ir/legalize/bits.h"
#include "ir/passes/rewriter.h"

namespace treadle::codegen::wgsl {
namespace {

using ir::Id;
using ir::Op;

/// Whether the value is read from a global that the kernel never writes.
bool is_input(const ir::Kernel& kernel, Id id) {
  const ir::Instruction& value = kernel[id];
  if (value.op == Op::global) return !value.attribute<bool>(1);
  return (value.op == Op::extract || value.op == Op::load) && is_input(kernel, value.operands[0]);
}

class HalfRounder : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id) override {
    if (source()[id].op != Op::cast || source()[id].type.dtype != DType::f16) return copy(id);
    const kernel::Value bits = ir::narrow_bits_from_float(operand(id, 0), DType::f16);
    return cast(ir::float_from_narrow_bits(bits, DType::f16), DType::f16).id();
  }
};

}  // namespace

ir::Kernel protect_half_rounding(ir::Kernel legal, const ir::Capabilities& capabilities) {
  bool widens_own_halves = false;
  walk(legal, legal.body, [&](Id id) {
    if (legal[id].op != Op::cast) return;
    const Id from = legal[id].operands[0];
    widens_own_halves |= legal[from].type.dtype == DType::f16 && !is_input(legal, from);
  });
  return widens_own_halves ? HalfRounder(legal, capabilities).run() : std::move(legal);
}

}  // namespace treadle::codegen::wgsl
