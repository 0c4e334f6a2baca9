#pragma once

#include "codegen/spirv/module.h"
#include "ir/capabilities.h"
#include "ir/legalize/storage_barriers.h"

namespace treadle::spirv {

/// Turns a legalised kernel into a module. A subclass for each flavour declares its arguments and reaches its memory.
///
/// A value is a list of units. A scalar or a fragment is one; a narrow scalar is a u32 with its bits and zeros above
/// them. A vector has a unit for each element, except that elements under 32 bits are packed into u32 as in memory.
class Emitter {
 public:
  virtual ~Emitter() = default;

 protected:
  using Instruction = ir::Instruction;

  Emitter(const ir::Kernel& kernel, const ir::Capabilities& capabilities, Module module);

  // These give a u32.
  virtual Word workgroup_index(int axis) = 0;
  virtual Word local_index() = 0;

  virtual Word uncontracted(Word result) { return result; }
  virtual Word operand_to_cast(const Instruction& cast) { return operand(cast, 0); }
  virtual Word emit_shuffle(const Instruction& shuffle) = 0;

  /// Whether the memory may be accessed in pieces of any size, and not only by its elements.
  virtual bool has_views(ir::Id memory) const = 0;
  /// Piece `piece` of an access that starts at the element `index`.
  virtual Word pointer(ir::Id memory, ir::Id index, int bytes, int piece) = 0;
  virtual Words memory_operands(const Instruction& access, int bytes) = 0;
  /// Who else can reach the memory.
  virtual spv::Scope scope_of(const Instruction& memory) const = 0;
  virtual void emit_barrier(spv::Scope scope, bool orders_globals) = 0;
  virtual void emit_fence(spv::MemorySemanticsMask order) = 0;

  virtual Word fragment_type(const ir::Type& /*type*/) { refuse("fragments"); }
  virtual Word assemble_fragment(const Instruction& /*vector*/) { refuse("fragments"); }
  virtual Word fragment_element(const Instruction& /*extract*/) { refuse("fragments"); }
  virtual Words emit_fragment(const Instruction& /*instruction*/) { refuse("fragments"); }

  /// The scalars must have their values by now.
  void emit_body();
  Word load_builtin(spv::BuiltIn name, Word type);
  [[noreturn]] void refuse(std::string_view what) const;

  Word scalar_type(DType dtype);
  Word unit_type(const ir::Type& type);
  Word type_of_piece(ir::Id memory, int bytes);
  Word shifted(spv::Op shift, Word word, int bits);
  Word bitcast(Word value, Word type) { return module_.value(spv::OpBitcast, type, {value}); }
  Word emit_cast(Word value, DType from, DType to);
  Word emit_bitcast(Word value, DType from, DType to);

  Word operand(const Instruction& instruction, size_t position) const {
    return values_[instruction.operands[position]][0];
  }
  const ir::Type& operand_type(const Instruction& instruction, size_t position) const {
    return kernel_[instruction.operands[position]].type;
  }

  const ir::Kernel& kernel_;
  const ir::Capabilities& capabilities_;
  Module module_;
  std::vector<Words> values_;
  bool uses_subgroups_ = false;

 private:
  // emitter.cpp: control flow.
  void emit_block(const ir::Block& block);
  Words emit(ir::Id id);
  void emit_if(const Instruction& branch);
  void emit_loop(ir::Id id);
  /// Runs `body` where `guard` holds. It gives a value of `type`, if that is not 0, and elsewhere that value is zero.
  Word guarded(ir::Id guard, Word type, FunctionRef<Word()> body);

  // values.cpp: constants, vectors and variables.
  static int unit_count(const ir::Type& type);
  Word constant(const Scalar& scalar);
  Words emit_vector(const Instruction& vector);
  Word emit_extract(const Instruction& extract);
  Words emit_variable_access(const Instruction& access);

  // arithmetic.cpp
  Word emit_arithmetic(const Instruction& instruction);
  Word real_arithmetic(const Instruction& instruction, const Words& operands);
  Word integer_arithmetic(const Instruction& instruction, const Words& operands);
  Word boolean_arithmetic(const Instruction& instruction, const Words& operands);
  Word half_from_float(Word value);
  Word float_from_half(Word bits);

  // memory.cpp
  int piece_bytes(ir::Id memory, const ir::Type& accessed) const;
  Words emit_load(const Instruction& load);
  void emit_store(const Instruction& store);
  Word emit_atomic(const Instruction& atomic);

  std::map<spv::BuiltIn, Word> builtins_;
  Words loop_exits_;
  std::set<ir::Id> storage_barriers_ = find_storage_barriers(kernel_);
};

}  // namespace treadle::spirv
