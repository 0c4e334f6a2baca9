#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/passes/passes.h"

namespace treadle::ir {
namespace {

class Liveness {
 public:
  explicit Liveness(const Kernel& kernel)
      : kernel_(kernel), live_(kernel.instructions.size()), parent_(kernel.instructions.size(), no_id) {
    survey(kernel.body, no_id);
    for (const Id id : kernel.declarations) {
      const Op op = kernel[id].op;
      if (op == Op::global || op == Op::scalar || op == Op::tensor_map) mark(id);
    }
    while (!pending_.empty()) {
      const Id id = pending_.back();
      pending_.pop_back();
      mark_needs(id);
    }
  }

  bool is_live(Id id) const { return live_[id]; }

 private:
  void survey(const Block& block, Id parent) {
    std::unordered_set<Id> unread;
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      parent_[id] = parent;
      for (const Block& nested : instruction.blocks) survey(nested, id);
      if (instruction.op == Op::set) {
        // A value that is set again before anything could read it is dead.
        const Id variable = instruction.operands[0];
        if (unread.insert(variable).second) writes_[variable].push_back(id);
        writes_[variable].back() = id;
        continue;
      }
      if (!instruction.blocks.empty() || instruction.op == Op::break_if) unread.clear();
      for (const Id operand : instruction.operands) unread.erase(operand);
      if (instruction.op == Op::bind) binds_[name_of(instruction.expr)] = id;
      if (instruction.op == Op::store && kernel_[instruction.operands[0]].op == Op::local) {
        writes_[instruction.operands[0]].push_back(id);
      } else if (has_effect(instruction.op) && instruction.op != Op::if_else && instruction.op != Op::loop) {
        mark(id);
      }
    }
  }

  void mark(Id id) {
    if (id == no_id || live_[id]) return;
    live_[id] = true;
    pending_.push_back(id);
  }

  void mark_needs(Id id) {
    const Instruction& instruction = kernel_[id];
    mark(parent_[id]);
    for (const Id operand : instruction.operands) mark(operand);
    if (const auto found = writes_.find(id); found != writes_.end()) {
      for (const Id write : found->second) mark(write);
    }
    if (instruction.op != Op::index) return;
    sym::Substitution symbols;
    collect_symbols(instruction.expr, symbols);
    for (const auto& [name, symbol] : symbols) {
      if (const auto found = binds_.find(name); found != binds_.end()) mark(found->second);
    }
  }

  const Kernel& kernel_;
  std::vector<bool> live_;
  std::vector<Id> parent_;
  std::vector<Id> pending_;
  std::unordered_map<Id, std::vector<Id>> writes_;  ///< To each private variable or array.
  std::unordered_map<std::string, Id> binds_;
};

}  // namespace

Kernel remove_dead_code(Kernel kernel) {
  const Liveness liveness(kernel);
  const auto sweep = [&](Block& block) { std::erase_if(block, [&](Id id) { return !liveness.is_live(id); }); };
  sweep(kernel.declarations);
  sweep(kernel.body);
  for (Instruction& instruction : kernel.instructions) std::ranges::for_each(instruction.blocks, sweep);
  return kernel;
}

}  // namespace treadle::ir
