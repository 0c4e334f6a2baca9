#include "ir/math/expand_math.h"

#include <algorithm>

#include "ir/math/functions.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

class MathExpander : public Rewriter {
 public:
  MathExpander(const Kernel& kernel, const Capabilities& capabilities, bool (*is_native)(Op, DType))
      : Rewriter(kernel, capabilities), is_native_(is_native) {}

 private:
  Id rewrite(Id id) override {
    if (is_native_ != nullptr && is_native_(source()[id].op, source()[id].type.dtype)) return copy(id);
    switch (source()[id].op) {
      case Op::exp: return math::expand_exp(operand(id, 0)).id();
      case Op::log: return math::expand_log(operand(id, 0)).id();
      case Op::sin: return math::expand_sin(operand(id, 0)).id();
      case Op::cos: return math::expand_cos(operand(id, 0)).id();
      case Op::tanh: return math::expand_tanh(operand(id, 0)).id();
      case Op::erf: return math::expand_erf(operand(id, 0)).id();
      case Op::pow: return math::expand_pow(operand(id, 0), operand(id, 1)).id();
      default: return copy(id);
    }
  }

  bool (*is_native_)(Op, DType);
};

}  // namespace

Kernel expand_math(Kernel kernel, const Capabilities& capabilities, bool (*is_native)(Op, DType)) {
  if (std::ranges::none_of(kernel.instructions, is_transcendental, &Instruction::op)) return kernel;
  return MathExpander(kernel, capabilities, is_native).run();
}

}  // namespace treadle::ir
