#include "codegen/wgsl/barriers.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace treadle::codegen::wgsl {
namespace {

using ir::Id;
using ir::Op;

bool contains(const ir::Kernel& kernel, Id control, Op op) {
  bool found = false;
  for (const ir::Block& block : kernel[control].blocks)
    walk(kernel, block, [&](Id id) { found |= kernel[id].op == op; });
  return found;
}

/// Finds what may differ between invocations, erring further towards "differs" than WGSL's own analysis does.
class Uniformity {
 public:
  Uniformity(const ir::Kernel& kernel, const Target& target) : kernel_(kernel), varies_(kernel.instructions.size()) {
    for (const Id id : kernel.declarations) {
      const ir::Instruction& memory = kernel[id];
      const bool is_read_only = memory.op == Op::global && !memory.attribute<bool>(1) && !target.bind_all_writable;
      varies_[id] = is_memory(memory.op) && !is_read_only;
    }
    while (std::exchange(changed_, false)) visit(kernel.body, false);
  }

  const std::set<Id>& unproven_controls() const { return unproven_; }

 private:
  void mark(Id id) {
    changed_ |= !varies_[id];
    varies_[id] = true;
  }

  bool has_varying_operand(Id id) const {
    return std::ranges::any_of(kernel_[id].operands, [&](Id operand) { return varies_[operand]; });
  }

  /// Whether invocations may take different paths through `control`, as decided by the operand of `decider`.
  bool diverges(Id control, Id decider) {
    if (!has_varying_operand(decider)) return false;
    if (!contains(kernel_, control, Op::barrier)) return true;
    unproven_.insert(decider);
    return false;
  }

  void visit_control(Id id, bool divergent) {
    const ir::Instruction& control = kernel_[id];
    divergent |= diverges(id, id);
    for (const Id inner : control.blocks[0]) {
      if (kernel_[inner].op == Op::break_if) divergent |= diverges(id, inner);
    }
    if (divergent) mark(id);
    for (const ir::Block& block : control.blocks) visit(block, divergent);
  }

  void visit(const ir::Block& block, bool divergent) {
    for (const Id id : block) {
      const Op op = kernel_[id].op;
      require<Unsupported>(op != Op::subgroup_barrier || !divergent,
                           "kernel {} has a subgroup barrier that some subgroups may skip, which a browser cannot run",
                           kernel_.name);
      if (!kernel_[id].blocks.empty()) {
        visit_control(id, divergent);
      } else if (divergent || has_varying_operand(id) || op == Op::local_index || op == Op::shuffle ||
                 op == Op::shuffle_xor) {
        mark(op == Op::set ? kernel_[id].operands[0] : id);
      }
    }
  }

  const ir::Kernel& kernel_;
  std::vector<bool> varies_;
  std::set<Id> unproven_;
  bool changed_ = true;
};

}  // namespace

bool is_workgroup_barrier(Op op, Dialect dialect) {
  return op == Op::barrier || (op == Op::subgroup_barrier && dialect == Dialect::browser);
}

std::set<Id> find_unproven_controls(const ir::Kernel& kernel, const Target& target) {
  return target.dialect == Dialect::browser ? Uniformity(kernel, target).unproven_controls() : std::set<Id>{};
}

}  // namespace treadle::codegen::wgsl
