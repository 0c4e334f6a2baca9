#include <map>
#include <set>

#include "ir/passes/passes.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

using kernel::Value;

class ArrayPromoter : public Rewriter {
 public:
  ArrayPromoter(const Kernel& kernel, const Capabilities& capabilities) : Rewriter(kernel, capabilities) {
    for (const Id id : kernel.declared(Op::local)) promoted_.insert(id);
    walk(kernel, kernel.body, [&](Id id) {
      const Instruction& access = kernel[id];
      if (access.op != Op::load && access.op != Op::store) return;
      const Type& value = access.op == Op::load ? access.type : kernel[access.operands[3]].type;
      if (kernel[access.operands[1]].op != Op::constant || !value.is_scalar()) promoted_.erase(access.operands[0]);
    });
  }

 private:
  Id rewrite(Id id) override {
    const Instruction& access = source()[id];
    if ((access.op != Op::load && access.op != Op::store) || !promoted_.contains(access.operands[0])) return copy(id);
    const kernel::Variable& element = variable_for(access);
    const Value guard = operand(id, 2);
    if (access.op == Op::load) return select(guard, element.get(), 0).id();
    element.set(select(guard, operand(id, 3), element.get()));
    return no_id;
  }

  const kernel::Variable& variable_for(const Instruction& access) {
    const Id array = access.operands[0];
    const auto [entry, is_new] = variables_.try_emplace({array, source()[access.operands[1]].attribute(0)});
    if (is_new) entry->second = kernel::Variable({out(), out().add({Op::variable, source()[array].type})});
    return entry->second;
  }

  std::set<Id> promoted_;
  std::map<std::pair<Id, int64_t>, kernel::Variable> variables_;
};

}  // namespace

Kernel promote_arrays(const Kernel& kernel, const Capabilities& capabilities) {
  return ArrayPromoter(kernel, capabilities).run();
}

}  // namespace treadle::ir
