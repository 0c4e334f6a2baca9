#include <unordered_map>

#include "device/cpu/passes/passes.h"
#include "device/cpu/passes/runs.h"
#include "ir/passes/rewriter.h"

namespace treadle::device::cpu {
namespace {

using ir::Id;
using ir::Instruction;
using ir::no_id;
using ir::Op;

class Flattener : public ir::Rewriter {
 public:
  Flattener(const ir::Kernel& kernel, const ir::Capabilities& capabilities, Grid grid)
      : Rewriter(kernel, capabilities), grid_(grid), local_(row_symbol(grid) * grid.columns + column_symbol(grid)) {
    symbols()["$local"] = local_;
  }

 private:
  void rewrite_body() override {
    bind_coordinate(Coordinate::row, row_symbol(grid_));
    bind_coordinate(Coordinate::column, column_symbol(grid_));
    rewrite_block(source().body);
  }

  void bind_coordinate(Coordinate coordinate, const sym::Expr& symbol) {
    if (symbol.constant()) return;
    const Id value = out().add({Op::local_index, {source().index_type}, {}, {static_cast<int64_t>(coordinate)}});
    out().add({.op = Op::bind, .operands = {value}, .expr = symbol});
  }

  Id rewrite(Id id) override {
    const Instruction& instruction = source()[id];
    switch (instruction.op) {
      case Op::local_index: return out().index(local_);
      case Op::bind: return name_of(instruction.expr) == "$local" ? no_id : copy(id);
      case Op::local:
        return out().add({Op::shared, instruction.type, {}, {16}, translated(id).expr * workgroup_size()});
      case Op::vector: return split(id, instruction.type.lanes, [&](int i) { return mapped(instruction.operands[i]); });
      case Op::extract: return element(instruction.operands[0], instruction.attribute<int>(0));
      case Op::variable:
      case Op::get:
      case Op::load:
      case Op::atomic: return split(id, instruction.type.lanes, [&](int i) { return copy_element(id, i); });
      case Op::set:
      case Op::store:
        return split(id, source()[instruction.operands.back()].type.lanes, [&](int i) { return copy_element(id, i); });
      case Op::barrier:
      case Op::await_inputs: return no_id;
      default: return copy(id);
    }
  }

  Id split(Id id, int lanes, FunctionRef<Id(int)> make_element) {
    if (lanes == 1) return make_element(0);
    std::vector<Id> parts(lanes);
    for (int i = 0; i < lanes; ++i) parts[i] = make_element(i);
    elements_[id] = std::move(parts);
    return no_id;
  }

  Id element(Id id, int position) const {
    return source()[id].type.lanes > 1 ? elements_.at(id)[position] : mapped(id);
  }

  Id copy_element(Id id, int position) {
    const std::vector<Id>& operands = source()[id].operands;
    Instruction scalar = translated(id);
    if (!scalar.type.is_none()) scalar.type.lanes = 1;
    for (size_t i = 0; i < operands.size(); ++i) scalar.operands[i] = element(operands[i], position);
    if (!operands.empty() && is_memory(source()[operands[0]].op)) {
      const sym::Expr index = expr_of(out()[scalar.operands[1]]) + position;
      // The lanes' private arrays are interleaved, so that one index into all of them is a run.
      scalar.operands[1] =
          out().index(source()[operands[0]].op == Op::local ? index * workgroup_size() + local_ : index);
    }
    return out().add(std::move(scalar));
  }

  int workgroup_size() const { return source().launch.workgroup_size; }

  Grid grid_;
  sym::Expr local_;
  std::unordered_map<Id, std::vector<Id>> elements_;
};

}  // namespace

ir::Kernel flatten(const ir::Kernel& kernel, const ir::Capabilities& capabilities, Grid grid) {
  return Flattener(kernel, capabilities, grid).run();
}

}  // namespace treadle::device::cpu
