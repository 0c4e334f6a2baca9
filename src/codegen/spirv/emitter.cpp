#include "codegen/spirv/emitter.h"

#include "base/error.h"
#include "base/log.h"
#include "codegen/spirv/prepare.h"

namespace treadle::spirv {

using ir::Op;

Shader compile(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target) {
  const ir::Kernel kernel = prepare(traced, capabilities, target);
  if (debugging(Debug::source)) log_line(to_string(kernel));
  return Emitter(kernel, capabilities, target).run();
}

Emitter::Emitter(const ir::Kernel& kernel, const ir::Capabilities& capabilities, const Target& target)
    : kernel_(kernel), capabilities_(capabilities), target_(target), values_(kernel.instructions.size()) {
  walk(kernel, kernel.body,
       [&](ir::Id id) { uses_subgroups_ |= kernel[id].op >= Op::subgroup_barrier && kernel[id].op <= Op::mma; });
}

Shader Emitter::run() {
  require<Unsupported>(shared_bytes(kernel_) <= capabilities_.max_shared_bytes,
                       "kernel {} needs {} bytes of shared memory, but the device has {}", kernel_.name,
                       shared_bytes(kernel_), capabilities_.max_shared_bytes);
  declare_modes();
  declare_scalars();
  for (const ir::Id id : kernel_.declared(Op::variable)) {
    for (int i = 0; i < unit_count(kernel_[id].type); ++i)
      values_[id].push_back(module_.variable(spv::StorageClassFunction, unit_type(kernel_[id].type)));
  }
  emit_block(kernel_.body);
  decorate_globals();
  return {module_.finish(), uses_subgroups_};
}

void Emitter::declare_modes() {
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

void Emitter::declare_scalars() {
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

Word Emitter::builtin(spv::BuiltIn name, int axis) {
  const Word u32 = module_.integer_type();
  const bool has_axes = name == spv::BuiltInWorkgroupId || name == spv::BuiltInLocalInvocationId;
  const Word type = module_.vector_type(u32, has_axes ? 3 : 1);
  Word& variable = builtins_[name];
  if (variable == 0) {
    variable = module_.variable(spv::StorageClassInput, type);
    module_.decorate(variable, spv::DecorationBuiltIn, {name});
  }
  const Word loaded = module_.value(spv::OpLoad, type, {variable});
  return has_axes ? module_.value(spv::OpCompositeExtract, u32, {loaded, static_cast<Word>(axis)}) : loaded;
}

Word Emitter::local_index() {
  if (!uses_subgroups_ || kernel_.launch.workgroup_size % capabilities_.subgroup_width != 0)
    return builtin(spv::BuiltInLocalInvocationId, 0);
  // Vulkan does not say which invocations share a subgroup, so number them by theirs.
  module_.need(spv::CapabilityGroupNonUniform);
  const Word u32 = module_.integer_type();
  const Word first = module_.value(spv::OpIMul, u32,
                                   {builtin(spv::BuiltInSubgroupId, 0), module_.integer(capabilities_.subgroup_width)});
  return module_.value(spv::OpIAdd, u32, {first, builtin(spv::BuiltInSubgroupLocalInvocationId, 0)});
}

void Emitter::emit_block(const ir::Block& block) {
  for (const ir::Id id : block) values_[id] = emit(id);
}

Words Emitter::emit(ir::Id id) {
  const Instruction& instruction = kernel_[id];
  const DType dtype = instruction.type.dtype;
  switch (instruction.op) {
    case Op::constant: return {constant(instruction.constant())};
    case Op::workgroup_index: {
      const int axis = instruction.attributes.empty() ? 0 : instruction.attribute<int>(0);
      return {emit_cast(builtin(spv::BuiltInWorkgroupId, axis), DType::u32, dtype)};
    }
    case Op::local_index: return {emit_cast(local_index(), DType::u32, dtype)};
    case Op::cast: return {emit_cast(hide_rounding(instruction), operand_type(instruction, 0).dtype, dtype)};
    case Op::bitcast: return {emit_bitcast(operand(instruction, 0), operand_type(instruction, 0).dtype, dtype)};
    case Op::vector: return emit_vector(instruction);
    case Op::extract: return {emit_extract(instruction)};
    case Op::get:
    case Op::set: return emit_variable_access(instruction);
    case Op::load: return emit_load(instruction);
    case Op::atomic: return {emit_atomic(instruction)};
    case Op::shuffle:
    case Op::shuffle_xor: return {emit_shuffle(instruction)};
    case Op::fragment_fill:
    case Op::fragment_load:
    case Op::fragment_store:
    case Op::mma: return emit_fragment(instruction);

    case Op::store: emit_store(instruction); break;
    case Op::if_else: emit_if(instruction); break;
    case Op::loop:
    case Op::repeat: emit_loop(id); break;
    case Op::break_if: {
      const Word onward = module_.fresh_id();
      module_.statement(spv::OpBranchConditional, {operand(instruction, 0), loop_exits_.back(), onward});
      module_.label(onward);
      break;
    }
    case Op::barrier: emit_barrier(spv::ScopeWorkgroup, storage_barriers_.contains(id)); break;
    case Op::subgroup_barrier: emit_barrier(spv::ScopeSubgroup, false); break;
    case Op::await_inputs: break;
    default:
      require<Unsupported>(is_arithmetic(instruction.op), "kernel {} uses {}, which Vulkan lacks; use the cuda device",
                           kernel_.name, instruction.op);
      return {emit_arithmetic(instruction)};
  }
  return {};
}

void Emitter::emit_if(const Instruction& branch) {
  const Word merge = module_.fresh_id();
  const Words labels{module_.fresh_id(), branch.blocks[1].empty() ? merge : module_.fresh_id()};
  module_.statement(spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
  module_.statement(spv::OpBranchConditional, {operand(branch, 0), labels[0], labels[1]});
  for (size_t side = 0; side < labels.size() && labels[side] != merge; ++side) {
    module_.label(labels[side]);
    emit_block(branch.blocks[side]);
    module_.statement(spv::OpBranch, {merge});
  }
  module_.label(merge);
}

void Emitter::emit_loop(ir::Id id) {
  const Instruction& loop = kernel_[id];
  const Word header = module_.fresh_id();
  const Word body = module_.fresh_id();
  const Word latch = module_.fresh_id();
  const Word exit = module_.fresh_id();
  const bool is_counted = loop.op == Op::loop;
  const Word type = is_counted ? scalar_type(loop.type.dtype) : 0;
  const Word counter = is_counted ? module_.variable(spv::StorageClassFunction, type) : 0;
  if (is_counted) module_.statement(spv::OpStore, {counter, constant({loop.type.dtype, 0})});

  module_.statement(spv::OpBranch, {header});
  module_.label(header);
  if (is_counted) values_[id] = {module_.value(spv::OpLoad, type, {counter})};
  const Word goes_on = is_counted
                           ? module_.value(spv::OpSLessThan, module_.bool_type(), {values_[id][0], operand(loop, 0)})
                           : constant({DType::boolean, 1});
  module_.statement(spv::OpLoopMerge, {exit, latch, spv::LoopControlMaskNone});
  module_.statement(spv::OpBranchConditional, {goes_on, body, exit});

  module_.label(body);
  loop_exits_.push_back(exit);
  emit_block(loop.blocks[0]);
  loop_exits_.pop_back();
  module_.statement(spv::OpBranch, {latch});

  module_.label(latch);
  if (is_counted) {
    const Word next = module_.value(spv::OpIAdd, type, {values_[id][0], constant({loop.type.dtype, 1})});
    module_.statement(spv::OpStore, {counter, next});
  }
  module_.statement(spv::OpBranch, {header});
  module_.label(exit);
}

Word Emitter::guarded(ir::Id guard, Word type, FunctionRef<Word()> body) {
  if (kernel_[guard].op == Op::constant && kernel_[guard].constant().bits != 0) return body();
  const Word before = module_.current_label();
  const Word inside = module_.fresh_id();
  const Word merge = module_.fresh_id();
  module_.statement(spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
  module_.statement(spv::OpBranchConditional, {values_[guard][0], inside, merge});
  module_.label(inside);
  const Word result = body();
  module_.statement(spv::OpBranch, {merge});
  module_.label(merge);
  if (type == 0) return 0;
  return module_.value(spv::OpPhi, type, {result, inside, module_.constant(spv::OpConstantNull, type), before});
}

}  // namespace treadle::spirv
