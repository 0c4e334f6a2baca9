#pragma once

#include "codegen/spirv/module.h"
#include "codegen/spirv/spirv.h"
#include "ir/legalize/storage_barriers.h"

namespace treadle::spirv {

/// Turns a prepared kernel into a module.
///
/// A value is a list of units. A scalar or a fragment is one; a narrow scalar is a u32 with its bits and zeros above
/// them. A vector has a unit for each element, except that elements under 32 bits are packed into u32 as in memory.
class Emitter {
 public:
  Emitter(const ir::Kernel& kernel, const ir::Capabilities& capabilities, const Target& target);

  Shader run();

 private:
  using Instruction = ir::Instruction;

  /// One memory, seen as an array of pieces of one size.
  struct View {
    Word variable = 0;
    Word piece_type = 0;
    spv::StorageClass storage = spv::StorageClassFunction;
    bool is_block = false;
  };

  // emitter.cpp: the kernel's frame and its control flow.
  void declare_modes();
  void declare_scalars();
  Word builtin(spv::BuiltIn name, int axis);
  Word local_index();
  void emit_block(const ir::Block& block);
  Words emit(ir::Id id);
  void emit_if(const Instruction& branch);
  void emit_loop(ir::Id id);
  /// Runs `body` where `guard` holds. It gives a value of `type`, if that is not 0, and elsewhere that value is zero.
  Word guarded(ir::Id guard, Word type, FunctionRef<Word()> body);

  // values.cpp: types, constants, vectors and variables.
  Word scalar_type(DType dtype);
  Word unit_type(const ir::Type& type);
  static int unit_count(const ir::Type& type);
  Word constant(const Scalar& scalar);
  Word shifted(spv::Op shift, Word word, int bits);
  Word bitcast(Word value, Word type) { return module_.value(spv::OpBitcast, type, {value}); }
  Words emit_vector(const Instruction& vector);
  Word emit_extract(const Instruction& extract);
  Words emit_variable_access(const Instruction& access);

  // arithmetic.cpp
  Word emit_arithmetic(const Instruction& instruction);
  Word real_arithmetic(const Instruction& instruction, const Words& operands);
  Word integer_arithmetic(const Instruction& instruction, const Words& operands);
  Word boolean_arithmetic(const Instruction& instruction, const Words& operands);
  Word hide_rounding(const Instruction& cast);
  Word emit_cast(Word value, DType from, DType to);
  Word emit_bitcast(Word value, DType from, DType to);
  Word half_from_float(Word value);
  Word float_from_half(Word bits);
  Word uncontracted(Word result);

  // memory.cpp
  int piece_bytes(ir::Id memory, const ir::Type& accessed) const;
  const View& view(ir::Id memory, int bytes);
  View declare_view(ir::Id memory, int bytes);
  void decorate_globals();
  /// Piece `piece` of an access that starts at the element `index`.
  Word pointer(ir::Id memory, ir::Id index, int bytes, int piece = 0);
  Words memory_operands(const Instruction& access);
  Words emit_load(const Instruction& load);
  void emit_store(const Instruction& store);
  Word emit_atomic(const Instruction& atomic);
  void emit_barrier(spv::Scope scope, bool orders_globals);
  void emit_fence(spv::MemorySemanticsMask order);

  // subgroup.cpp
  Word emit_shuffle(const Instruction& shuffle);
  Word element_type(DType dtype);
  Word fragment_type(const ir::Type& type);
  Word place_in_fragment(const ir::Type& type, Word element) const;
  Word assemble_fragment(const Instruction& vector);
  Word fragment_element(const Instruction& extract);
  Words emit_fragment(const Instruction& instruction);

  Word operand(const Instruction& instruction, size_t position) const {
    return values_[instruction.operands[position]][0];
  }
  const ir::Type& operand_type(const Instruction& instruction, size_t position) const {
    return kernel_[instruction.operands[position]].type;
  }

  const ir::Kernel& kernel_;
  const ir::Capabilities& capabilities_;
  const Target& target_;
  Module module_;
  std::vector<Words> values_;
  std::map<std::pair<ir::Id, int>, View> views_;
  std::map<spv::BuiltIn, Word> builtins_;
  Words loop_exits_;
  std::set<ir::Id> storage_barriers_ = find_storage_barriers(kernel_);
  bool uses_subgroups_ = false;
};

}  // namespace treadle::spirv
