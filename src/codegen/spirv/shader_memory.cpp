#include <algorithm>

#include "base/math.h"
#include "codegen/spirv/shader_emitter.h"
#include "symbolic/analysis.h"

namespace treadle::spirv {
namespace {

using ir::MemoryOrder;
using ir::Op;

constexpr Word all_memory = Word{spv::MemorySemanticsUniformMemoryMask} | spv::MemorySemanticsWorkgroupMemoryMask;

/// Where `memory` starts, as `ir::shared_bytes` lays shared memory out.
Word shared_offset(const ir::Kernel& kernel, ir::Id memory) {
  int64_t offset = 0;
  for (const ir::Id id : kernel.declared(Op::shared)) {
    offset = round_up(offset, kernel[id].attribute(0));
    if (id == memory) break;
    offset += byte_size(kernel[id].type.dtype, sym::constant_of(kernel[id].expr));
  }
  return static_cast<Word>(offset);
}

}  // namespace

bool ShaderEmitter::has_views(ir::Id memory) const {
  return kernel_[memory].op == Op::global || (kernel_[memory].op == Op::shared && target_.shared_views);
}

spv::Scope ShaderEmitter::scope_of(const Instruction& memory) const {
  return memory.op == Op::global ? spv::ScopeQueueFamily : spv::ScopeWorkgroup;
}

const ShaderEmitter::View& ShaderEmitter::view(ir::Id memory, int bytes) {
  View& known = views_[{memory, bytes}];
  if (known.variable == 0) known = declare_view(memory, bytes);
  return known;
}

ShaderEmitter::View ShaderEmitter::declare_view(ir::Id memory, int bytes) {
  const Instruction& declaration = kernel_[memory];
  const DType dtype = declaration.type.dtype;
  View view{.piece_type = type_of_piece(memory, bytes)};
  if (declaration.op == Op::global) {
    if (bytes == 1) module_.need(spv::CapabilityStorageBuffer8BitAccess);
    if (bytes == 2) module_.need(spv::CapabilityStorageBuffer16BitAccess);
    view.storage = spv::StorageClassStorageBuffer;
    view.is_block = true;
    view.variable =
        module_.variable(view.storage, module_.block_type(module_.array_type(view.piece_type, 0, bytes), 0));
    return view;
  }
  const auto length =
      static_cast<Word>(std::max<int64_t>(1, byte_size(dtype, sym::constant_of(declaration.expr)) / bytes));
  view.storage = declaration.op == Op::shared ? spv::StorageClassWorkgroup : spv::StorageClassFunction;
  view.is_block = declaration.op == Op::shared && target_.shared_views;
  if (!view.is_block) {
    view.variable = module_.variable(view.storage, module_.array_type(view.piece_type, length, 0));
    return view;
  }
  // Every such block starts at the same address.
  module_.need(spv::CapabilityWorkgroupMemoryExplicitLayoutKHR, "SPV_KHR_workgroup_memory_explicit_layout");
  if (bytes == 1) module_.need(spv::CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR);
  if (bytes == 2) module_.need(spv::CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR);
  const Word array = module_.array_type(view.piece_type, length, bytes);
  view.variable = module_.variable(view.storage, module_.block_type(array, shared_offset(kernel_, memory)));
  module_.decorate(view.variable, spv::DecorationAliased);
  return view;
}

void ShaderEmitter::decorate_globals() {
  Word binding = 0;
  for (const ir::Id id : kernel_.declared(Op::global)) {
    const auto first = views_.lower_bound({id, 0});
    const auto last = views_.lower_bound({id + 1, 0});
    const bool is_written = kernel_[id].attribute<bool>(1);
    for (auto entry = first; entry != last; ++entry) {
      const Word variable = entry->second.variable;
      module_.decorate(variable, spv::DecorationDescriptorSet, {0});
      module_.decorate(variable, spv::DecorationBinding, {binding});
      module_.decorate(variable,
                       is_written && std::next(first) != last ? spv::DecorationAliased : spv::DecorationRestrict);
      if (!is_written) module_.decorate(variable, spv::DecorationNonWritable);
    }
    ++binding;
  }
}

Word ShaderEmitter::pointer(ir::Id memory, ir::Id index, int bytes, int piece) {
  const int elements = bytes / byte_width(kernel_[memory].type.dtype);
  // A constant is added after the shift, where the driver can make it part of the address.
  int64_t offset = piece;
  if (const Instruction& sum = kernel_[index]; sum.op == Op::add && kernel_[sum.operands[1]].op == Op::constant) {
    if (const int64_t addend = kernel_[sum.operands[1]].constant().to_integer(); addend % elements == 0) {
      offset += addend / elements;
      index = sum.operands[0];
    }
  }
  const Word narrowed = emit_cast(values_[index][0], kernel_[index].type.dtype, DType::i32);
  Word position = shifted(spv::OpShiftRightArithmetic, narrowed, floor_log2(elements));
  if (offset != 0)
    position =
        module_.value(spv::OpIAdd, module_.integer_type(), {position, module_.integer(static_cast<Word>(offset))});

  const View& array = view(memory, bytes);
  const Word type = module_.type(spv::OpTypePointer, {array.storage, array.piece_type});
  return module_.value(
      spv::OpAccessChain, type,
      array.is_block ? Words{array.variable, module_.integer(0), position} : Words{array.variable, position});
}

Words ShaderEmitter::memory_operands(const Instruction& access, int /*bytes*/) {
  const Instruction& memory = kernel_[access.operands[0]];
  if (memory.op == Op::local || (memory.op == Op::global && !memory.attribute<bool>(1))) return {};
  if (access.attribute<MemoryOrder>(0) == MemoryOrder::plain) return {spv::MemoryAccessNonPrivatePointerMask};
  const spv::MemoryAccessMask coherent =
      access.op == Op::load ? spv::MemoryAccessMakePointerVisibleMask : spv::MemoryAccessMakePointerAvailableMask;
  return {coherent | spv::MemoryAccessNonPrivatePointerMask | spv::MemoryAccessVolatileMask,
          module_.integer(scope_of(memory))};
}

void ShaderEmitter::emit_barrier(spv::Scope scope, bool orders_globals) {
  // Ordering globals makes a barrier wait for every access that is still on its way.
  const Word memory = orders_globals ? all_memory : Word{spv::MemorySemanticsWorkgroupMemoryMask};
  const Word semantics = memory | spv::MemorySemanticsAcquireReleaseMask | spv::MemorySemanticsMakeAvailableMask |
                         spv::MemorySemanticsMakeVisibleMask;
  module_.statement(spv::OpControlBarrier,
                    {module_.integer(scope), module_.integer(scope), module_.integer(semantics)});
}

void ShaderEmitter::emit_fence(spv::MemorySemanticsMask order) {
  const spv::MemorySemanticsMask reach = order == spv::MemorySemanticsAcquireMask
                                             ? spv::MemorySemanticsMakeVisibleMask
                                             : spv::MemorySemanticsMakeAvailableMask;
  module_.statement(spv::OpMemoryBarrier,
                    {module_.integer(spv::ScopeQueueFamily), module_.integer(all_memory | order | reach)});
}

}  // namespace treadle::spirv
