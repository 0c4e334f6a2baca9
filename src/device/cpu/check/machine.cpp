#include "device/cpu/check/machine.h"

namespace treadle::device::cpu::check {

using ir::Op;

Subgroup::Subgroup(Grid& launch, Workgroup& owner, int position)
    : grid(launch),
      script(launch.script),
      workgroup(owner),
      first_invocation(position * script.width),
      lane_count(std::min(script.width, script.kernel.launch.workgroup_size - first_invocation)),
      lanes(~Mask{0} >> (64 - lane_count)),
      active(lanes),
      registers(script.register_count * script.width),
      unset(script.register_count) {
  agent = grid.add_agent(owner.index, first_invocation);
  if (script.capabilities.async_copy) copies.agent = grid.add_agent(owner.index);
  if (script.capabilities.tensor_copy) stores.agent = grid.add_agent(owner.index);
  for (const ir::Id id : script.kernel.declarations) {
    const ir::Instruction& declaration = script.kernel[id];
    if (declaration.op == Op::variable) unset[script.registers[id]] = lanes;
    if (declaration.op == Op::scalar) std::fill_n(value(id), lane_count, grid.scalars.at(script.positions[id]).bits);
    for (int lane = 0; declaration.op == Op::local && lane < lane_count; ++lane)
      locals.emplace_back(formatted("local %{}", id), declaration.type.dtype, sym::constant_of(declaration.expr));
  }
}

Mask Subgroup::truth(int position) {
  const Word* condition = operand(position);
  Mask holds = 0;
  for (int lane = 0; lane < lane_count; ++lane) holds |= (condition[lane] & 1) << lane;
  return holds;
}

int64_t Subgroup::uniform(int position) {
  const Word* words = operand(position);
  require<DeviceLost>(std::count(words, words + lane_count, words[0]) == lane_count,
                      "divergence: the lanes of a subgroup disagree on operand {}", position);
  return integer(position, 0);
}

void Subgroup::require_whole() const {
  require<DeviceLost>(active == lanes, "divergence: only {} of a subgroup's {} lanes reach it", std::popcount(active),
                      lane_count);
}

Array& Subgroup::array(int position, int lane) {
  const ir::Id id = operand_id(position);
  switch (script.kernel[id].op) {
    case Op::global: return grid.globals[script.positions[id]];
    case Op::shared: return workgroup.shared[script.positions[id]];
    default: return locals[script.positions[id] * lane_count + lane];
  }
}

}  // namespace treadle::device::cpu::check
