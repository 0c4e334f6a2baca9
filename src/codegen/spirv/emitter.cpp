#include "codegen/spirv/emitter.h"

#include "base/error.h"

namespace treadle::spirv {

using ir::Op;

Emitter::Emitter(const ir::Kernel& kernel, const ir::Capabilities& capabilities, Module module)
    : kernel_(kernel), capabilities_(capabilities), module_(std::move(module)), values_(kernel.instructions.size()) {
  walk(kernel, kernel.body,
       [&](ir::Id id) { uses_subgroups_ |= kernel[id].op >= Op::subgroup_barrier && kernel[id].op <= Op::mma; });
}

void Emitter::emit_body() {
  for (const ir::Id id : kernel_.declared(Op::variable)) {
    for (int i = 0; i < unit_count(kernel_[id].type); ++i)
      values_[id].push_back(module_.variable(spv::StorageClassFunction, unit_type(kernel_[id].type)));
  }
  emit_block(kernel_.body);
}

Word Emitter::load_builtin(spv::BuiltIn name, Word type) {
  Word& variable = builtins_[name];
  if (variable == 0) {
    variable = module_.variable(spv::StorageClassInput, type);
    module_.decorate(variable, spv::DecorationBuiltIn, {name});
  }
  return module_.value(spv::OpLoad, type, {variable});
}

void Emitter::refuse(std::string_view what) const {
  fail<Unsupported>("kernel {} uses {}, which this device lacks; ask the device's capabilities first", kernel_.name,
                    what);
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
      return {emit_cast(workgroup_index(axis), DType::u32, dtype)};
    }
    case Op::local_index: return {emit_cast(local_index(), DType::u32, dtype)};
    case Op::cast: return {emit_cast(operand_to_cast(instruction), operand_type(instruction, 0).dtype, dtype)};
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
      if (!is_arithmetic(instruction.op)) refuse(to_string(instruction.op));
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
