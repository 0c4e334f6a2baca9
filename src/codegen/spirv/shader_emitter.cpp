#include "codegen/spirv/shader_emitter.h"

#include "base/log.h"
#include "ir/legalize/fold_grid.h"
#include "ir/legalize/legalize.h"
#include "ir/passes/passes.h"

namespace treadle::spirv {

using ir::Op;

Shader compile(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target) {
  const ir::Kernel kernel = legalize_with_narrow_types(
      lower(target.long_grids ? traced : fold_grid(traced, capabilities), capabilities), capabilities,
      {target.small_types, target.small_types, target.int64, target.exact_division});
  if (debugging(Debug::source)) log_line(to_string(kernel));
  return ShaderEmitter(kernel, capabilities, target).run();
}

ShaderEmitter::ShaderEmitter(const ir::Kernel& kernel, const ir::Capabilities& capabilities, const Target& target)
    : Emitter(kernel, capabilities, {Module::Flavor::shader, "main"}), target_(target) {}

Shader ShaderEmitter::run() {
  declare_modes();
  declare_scalars();
  emit_body();
  decorate_globals();
  return {module_.finish(), uses_subgroups_};
}

void ShaderEmitter::declare_modes() {
  module_.execution_mode(spv::ExecutionModeLocalSize, {static_cast<Word>(kernel_.launch.workgroup_size), 1, 1});
  int widths = 32;
  walk(kernel_, kernel_.body, [&](ir::Id id) {
    const DType dtype = kernel_[id].type.dtype;
    if (dtype == DType::f16 || dtype == DType::f64) widths |= bit_width(dtype);
  });
  const auto ask = [&](int offered, spv::Capability capability, spv::ExecutionMode mode) {
    for (const Word width : {16, 32, 64}) {
      if ((offered & widths & width) == 0) continue;
      module_.need(capability);
      module_.execution_mode(mode, {width});
    }
  };
  ask(target_.keeps_special_values, spv::CapabilitySignedZeroInfNanPreserve,
      spv::ExecutionModeSignedZeroInfNanPreserve);
  ask(target_.keeps_subnormals, spv::CapabilityDenormPreserve, spv::ExecutionModeDenormPreserve);
  ask(target_.rounds_to_even, spv::CapabilityRoundingModeRTE, spv::ExecutionModeRoundingModeRTE);
}

void ShaderEmitter::declare_scalars() {
  const std::vector<ir::Id> scalars = kernel_.declared(Op::scalar);
  Word count = 0;
  for (const ir::Id id : scalars) count += kernel_[id].type.lanes * bit_width(kernel_[id].type.dtype) / 32;
  if (count == 0) return;

  const bool is_pushed = 4 * count <= static_cast<Word>(target_.push_constant_bytes);
  const spv::StorageClass storage = is_pushed ? spv::StorageClassPushConstant : spv::StorageClassStorageBuffer;
  const Word u32 = module_.integer_type();
  const Word block = module_.variable(storage, module_.block_type(module_.array_type(u32, count, 4), 0));
  if (!is_pushed) {
    module_.decorate(block, spv::DecorationDescriptorSet, {0});
    module_.decorate(block, spv::DecorationBinding, {static_cast<Word>(kernel_.declared(Op::global).size())});
    module_.decorate(block, spv::DecorationNonWritable);
  }
  Word position = 0;
  const auto next_word = [&] {
    const Word pointer = module_.value(spv::OpAccessChain, module_.type(spv::OpTypePointer, {storage, u32}),
                                       {block, module_.integer(0), module_.integer(position++)});
    return module_.value(spv::OpLoad, u32, {pointer});
  };
  for (const ir::Id id : scalars) {
    const ir::Type& type = kernel_[id].type;
    for (int lane = 0; lane < type.lanes; ++lane) {
      Word bits = next_word();
      if (bit_width(type.dtype) == 64)
        bits = module_.value(spv::OpCompositeConstruct, module_.vector_type(u32, 2), {bits, next_word()});
      values_[id].push_back(unit_type(type) == u32 ? bits : bitcast(bits, unit_type(type)));
    }
  }
}

Word ShaderEmitter::builtin(spv::BuiltIn name, int axis) {
  const Word u32 = module_.integer_type();
  const bool has_axes = name == spv::BuiltInWorkgroupId || name == spv::BuiltInLocalInvocationId;
  const Word type = module_.vector_type(u32, has_axes ? 3 : 1);
  const Word loaded = load_builtin(name, type);
  return has_axes ? module_.value(spv::OpCompositeExtract, u32, {loaded, static_cast<Word>(axis)}) : loaded;
}

Word ShaderEmitter::local_index() {
  if (!uses_subgroups_ || kernel_.launch.workgroup_size % capabilities_.subgroup_width != 0)
    return builtin(spv::BuiltInLocalInvocationId, 0);
  // Vulkan does not say which invocations share a subgroup, so number them by theirs.
  module_.need(spv::CapabilityGroupNonUniform);
  const Word u32 = module_.integer_type();
  const Word first = module_.value(spv::OpIMul, u32,
                                   {builtin(spv::BuiltInSubgroupId, 0), module_.integer(capabilities_.subgroup_width)});
  return module_.value(spv::OpIAdd, u32, {first, builtin(spv::BuiltInSubgroupLocalInvocationId, 0)});
}

Word ShaderEmitter::uncontracted(Word result) {
  module_.decorate(result, spv::DecorationNoContraction);
  return result;
}

/// NVIDIA's compiler drops a narrowing that is widened again. It cannot if the bits meet a zero that it does not know.
Word ShaderEmitter::operand_to_cast(const Instruction& cast) {
  const DType from = operand_type(cast, 0).dtype;
  const Instruction* origin = &kernel_[cast.operands[0]];
  if (origin->op == Op::extract) origin = &kernel_[origin->operands[0]];
  const Instruction* memory = origin->op == Op::load ? &kernel_[origin->operands[0]] : nullptr;
  const bool is_input = memory != nullptr && memory->op == Op::global && !memory->attribute<bool>(1);
  const bool widens = is_float(from) && is_float(cast.type.dtype) && bit_width(from) < bit_width(cast.type.dtype);
  if (!widens || is_input) return operand(cast, 0);
  const Word bits =
      module_.value(spv::OpBitwiseOr, module_.integer_type(),
                    {emit_bitcast(operand(cast, 0), from, DType::u32), builtin(spv::BuiltInWorkgroupId, 2)});
  return emit_bitcast(bits, DType::u32, from);
}

Word ShaderEmitter::emit_shuffle(const Instruction& shuffle) {
  module_.need(spv::CapabilityGroupNonUniformShuffle);
  const bool by_lane = shuffle.op == Op::shuffle;
  return module_.value(by_lane ? spv::OpGroupNonUniformShuffle : spv::OpGroupNonUniformShuffleXor,
                       unit_type(shuffle.type),
                       {module_.integer(spv::ScopeSubgroup), operand(shuffle, 0),
                        by_lane ? operand(shuffle, 1) : module_.integer(shuffle.attribute<Word>(0))});
}

}  // namespace treadle::spirv
