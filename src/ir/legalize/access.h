#pragma once

#include "ir/kernel.h"

namespace treadle::ir {

constexpr bool is_load_or_store(Op op) { return op == Op::load || op == Op::store; }

/// The type of what a load gives or a store takes.
inline const Type& accessed_type(const Kernel& kernel, const Instruction& access) {
  return access.op == Op::store ? kernel[access.operands[3]].type : access.type;
}

/// Whether the guard of a load or store may fail.
inline bool is_guarded(const Kernel& kernel, const Instruction& access) {
  const Instruction& guard = kernel[access.operands[2]];
  return guard.op != Op::constant || guard.constant().bits == 0;
}

/// Whether the instruction is an atomic, or a load or store that other workgroups must see.
inline bool is_atomic_access(const Instruction& instruction) {
  return instruction.op == Op::atomic ||
         (is_load_or_store(instruction.op) && instruction.attribute<MemoryOrder>(0) != MemoryOrder::plain);
}

}  // namespace treadle::ir
