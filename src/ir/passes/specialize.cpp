#include "ir/passes/passes.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

class Specializer : public Rewriter {
 public:
  Specializer(const Kernel& kernel, const Capabilities& capabilities, const sym::Bindings& values)
      : Rewriter(kernel, capabilities) {
    symbols().insert(values.begin(), values.end());
  }

 private:
  Id rewrite(Id id) override {
    switch (source()[id].op) {
      case Op::scalar: return !source()[id].expr.constant() && translated(id).expr.constant() ? no_id : copy(id);
      case Op::bind: return rewrite_bind(id);
      case Op::if_else: return rewrite_branch(id);
      case Op::loop: return rewrite_loop(id);
      default: return copy(id);
    }
  }

  /// Each copy of an unrolled body needs symbols of its own, with bounds that may since have become known.
  Id rewrite_bind(Id id) {
    const sym::Expr& symbol = source()[id].expr;
    const Id value = mapped(source()[id].operands[0]);
    const Op origin = out()[value].op;
    symbols().erase(name_of(symbol));
    const sym::Expr bounded = substitute(symbol, symbols());
    if (origin == Op::workgroup_index || origin == Op::local_index) {
      if (!bounded.constant()) out().add({.op = Op::bind, .operands = {value}, .expr = bounded});
      if (bounded != symbol) symbols()[name_of(symbol)] = bounded;
    } else if (const sym::Expr renamed = out().bind(value, sym::maximum_of(bounded) + 1); renamed != symbol) {
      symbols()[name_of(symbol)] = renamed;
    }
    return no_id;
  }

  Id rewrite_branch(Id id) {
    const auto known = out().constant_value(mapped(source()[id].operands[0]));
    if (!known) return copy(id);
    rewrite_block(source()[id].blocks[known->bits != 0 ? 0 : 1]);
    return no_id;
  }

  Id rewrite_loop(Id id) {
    const Instruction& loop = source()[id];
    const auto count = out().constant_value(mapped(loop.operands[0]));
    if (!count || (count->to_integer() > 1 && loop.attribute<LoopHint>(0) != LoopHint::unroll)) return copy(id);
    for (int64_t i = 0; i < count->to_integer(); ++i) {
      map(id, out().index(i));
      rewrite_block(loop.blocks[0]);
    }
    return no_id;
  }
};

}  // namespace

Kernel specialize(const Kernel& kernel, const Capabilities& capabilities, const sym::Bindings& values) {
  return Specializer(kernel, capabilities, values).run();
}

}  // namespace treadle::ir
