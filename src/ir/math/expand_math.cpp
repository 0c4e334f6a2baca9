#include "ir/math/expand_math.h"

#include <algorithm>

#include "ir/math/functions.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

class MathExpander : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id) override {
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
};

}  // namespace

Kernel expand_math(Kernel kernel, const Capabilities& capabilities) {
  if (std::ranges::none_of(kernel.instructions, is_transcendental, &Instruction::op)) return kernel;
  return MathExpander(kernel, capabilities).run();
}

}  // namespace treadle::ir
