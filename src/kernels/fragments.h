#pragma once

#include "ir/assembler.h"
#include "kernels/recipe.h"

namespace treadle::kernels {

/// A fragment made of a lane's elements, which are converted to its type. `ir::fragment_position` says where they lie.
inline Value make_fragment(const ir::Type& type, FunctionRef<Value(int element)> element) {
  ir::Instruction whole{ir::Op::vector, type};
  ir::Assembler* out = nullptr;
  for (int i = 0; i < type.lanes; ++i) {
    const Value converted = cast(element(i), type.dtype);
    whole.operands.push_back(converted.id());
    out = converted.assembler();
  }
  return {*out, out->add(std::move(whole))};
}

}  // namespace treadle::kernels
