#pragma once

#include "codegen/spirv/emitter.h"
#include "codegen/spirv/spirv.h"

namespace treadle::spirv {

/// Emits a compute shader for Vulkan.
class ShaderEmitter : public Emitter {
 public:
  ShaderEmitter(const ir::Kernel& kernel, const ir::Capabilities& capabilities, const Target& target);

  Shader run();

 private:
  /// One memory, seen as an array of pieces of one size.
  struct View {
    Word variable = 0;
    Word piece_type = 0;
    spv::StorageClass storage = spv::StorageClassFunction;
    bool is_block = false;
  };

  // shader_emitter.cpp
  void declare_modes();
  void declare_scalars();
  Word builtin(spv::BuiltIn name, int axis);
  Word workgroup_index(int axis) override { return builtin(spv::BuiltInWorkgroupId, axis); }
  Word local_index() override;
  Word uncontracted(Word result) override;
  Word operand_to_cast(const Instruction& cast) override;
  Word emit_shuffle(const Instruction& shuffle) override;

  // shader_memory.cpp
  const View& view(ir::Id memory, int bytes);
  View declare_view(ir::Id memory, int bytes);
  void decorate_globals();
  bool has_views(ir::Id memory) const override;
  Word pointer(ir::Id memory, ir::Id index, int bytes, int piece) override;
  Words memory_operands(const Instruction& access, int bytes) override;
  spv::Scope scope_of(const Instruction& memory) const override;
  void emit_barrier(spv::Scope scope, bool orders_globals) override;
  void emit_fence(spv::MemorySemanticsMask order) override;

  // shader_matrices.cpp
  Word element_type(DType dtype);
  Word place_in_fragment(const ir::Type& type, Word element) const;
  Word fragment_type(const ir::Type& type) override;
  Word assemble_fragment(const Instruction& vector) override;
  Word fragment_element(const Instruction& extract) override;
  Words emit_fragment(const Instruction& instruction) override;

  const Target& target_;
  std::map<std::pair<ir::Id, int>, View> views_;
};

}  // namespace treadle::spirv
