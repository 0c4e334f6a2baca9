#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "codegen/spirv/emitter.h"
#include "symbolic/analysis.h"

namespace treadle::spirv {
namespace {

using ir::MemoryOrder;
using ir::Op;

constexpr int widest_piece = 16;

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

spv::Op atomic_opcode(ir::Atomic operation, DType dtype) {
  switch (operation) {
    case ir::Atomic::add: return is_float(dtype) ? spv::OpAtomicFAddEXT : spv::OpAtomicIAdd;
    case ir::Atomic::min: return is_signed_integer(dtype) ? spv::OpAtomicSMin : spv::OpAtomicUMin;
    case ir::Atomic::max: return is_signed_integer(dtype) ? spv::OpAtomicSMax : spv::OpAtomicUMax;
    case ir::Atomic::bit_and: return spv::OpAtomicAnd;
    case ir::Atomic::bit_or: return spv::OpAtomicOr;
    case ir::Atomic::exchange: return spv::OpAtomicExchange;
    default: return spv::OpAtomicCompareExchange;
  }
}

/// Who else can reach the memory.
spv::Scope scope_of(const ir::Instruction& memory) {
  return memory.op == Op::global ? spv::ScopeQueueFamily : spv::ScopeWorkgroup;
}

/// Only an atomic access may race, and Vulkan has them for single words. Other ordered accesses are volatile.
bool is_atomic_word(const ir::Kernel& kernel, const ir::Instruction& access, const ir::Type& type) {
  return access.attribute<MemoryOrder>(0) != MemoryOrder::plain && kernel[access.operands[0]].op != Op::local &&
         type.is_scalar() && is_integer(type.dtype) && bit_width(type.dtype) == 32;
}

}  // namespace

int Emitter::piece_bytes(ir::Id memory, const ir::Type& accessed) const {
  const bool has_views = kernel_[memory].op == Op::global || (kernel_[memory].op == Op::shared && target_.shared_views);
  const int whole = byte_width(accessed.dtype) * accessed.lanes;
  // NVIDIA's driver garbles a pair of bytes that moves as one 16-bit integer.
  return has_views && whole >= 4 ? std::min(whole, widest_piece) : byte_width(accessed.dtype);
}

const Emitter::View& Emitter::view(ir::Id memory, int bytes) {
  View& known = views_[{memory, bytes}];
  if (known.variable == 0) known = declare_view(memory, bytes);
  return known;
}

Emitter::View Emitter::declare_view(ir::Id memory, int bytes) {
  const Instruction& declaration = kernel_[memory];
  const DType dtype = declaration.type.dtype;
  const Word unit = byte_width(dtype) < 4 ? module_.integer_type(std::min(bytes, 4) * 8) : scalar_type(dtype);
  View view{.piece_type = module_.vector_type(unit, std::max(1, bytes / std::max(4, byte_width(dtype))))};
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

void Emitter::decorate_globals() {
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

Word Emitter::pointer(ir::Id memory, ir::Id index, int bytes, int piece) {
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

Words Emitter::memory_operands(const Instruction& access) {
  const Instruction& memory = kernel_[access.operands[0]];
  if (memory.op == Op::local || (memory.op == Op::global && !memory.attribute<bool>(1))) return {};
  if (access.attribute<MemoryOrder>(0) == MemoryOrder::plain) return {spv::MemoryAccessNonPrivatePointerMask};
  const spv::MemoryAccessMask coherent =
      access.op == Op::load ? spv::MemoryAccessMakePointerVisibleMask : spv::MemoryAccessMakePointerAvailableMask;
  return {coherent | spv::MemoryAccessNonPrivatePointerMask | spv::MemoryAccessVolatileMask,
          module_.integer(scope_of(memory))};
}

Words Emitter::emit_load(const Instruction& load) {
  const ir::Id memory = load.operands[0];
  const int bytes = piece_bytes(memory, load.type);
  const Word piece_type = view(memory, bytes).piece_type;
  const Word unit = bit_width(load.type.dtype) < 32 ? module_.integer_type() : unit_type(load.type);
  const Word units_in_piece = bytes / std::max(4, byte_width(load.type.dtype));
  Words units;
  for (int first = 0; first < byte_size(load.type.dtype, load.type.lanes); first += bytes) {
    const Word piece = guarded(load.operands[2], bytes < 4 ? unit : piece_type, [&] {
      Words operands{pointer(memory, load.operands[1], bytes, first / bytes)};
      if (is_atomic_word(kernel_, load, load.type)) {
        return module_.value(spv::OpAtomicLoad, piece_type,
                             {operands[0], module_.integer(scope_of(kernel_[memory])),
                              module_.integer(spv::MemorySemanticsVolatileMask)});
      }
      for (const Word word : memory_operands(load)) operands.push_back(word);
      const Word loaded = module_.value(spv::OpLoad, piece_type, operands);
      return bytes < 4 ? module_.value(spv::OpUConvert, unit, {loaded}) : loaded;
    });
    if (first % 4 != 0) {
      units.back() =
          module_.value(spv::OpBitwiseOr, unit, {units.back(), shifted(spv::OpShiftLeftLogical, piece, first % 4 * 8)});
    } else if (units_in_piece <= 1) {
      units.push_back(piece);
    } else {
      for (Word i = 0; i < units_in_piece; ++i)
        units.push_back(module_.value(spv::OpCompositeExtract, unit, {piece, i}));
    }
  }
  if (load.attribute<MemoryOrder>(0) == MemoryOrder::acquire) emit_fence(spv::MemorySemanticsAcquireMask);
  if (load.type == ir::Type{DType::boolean}) return {emit_cast(units[0], DType::u32, DType::boolean)};
  return units;
}

void Emitter::emit_store(const Instruction& store) {
  const ir::Id memory = store.operands[0];
  const ir::Type& type = operand_type(store, 3);
  const int bytes = piece_bytes(memory, type);
  const int unit_bytes = std::max(4, byte_width(type.dtype));
  const Word piece_type = view(memory, bytes).piece_type;
  Words units = values_[store.operands[3]];
  if (type == ir::Type{DType::boolean}) units = {emit_cast(units[0], DType::boolean, DType::u32)};

  const auto piece_at = [&](int first) {
    const auto unit = units.begin() + first / unit_bytes;
    if (bytes < 4)
      return module_.value(spv::OpUConvert, piece_type, {shifted(spv::OpShiftRightLogical, *unit, first % 4 * 8)});
    if (bytes == unit_bytes) return *unit;
    return module_.value(spv::OpCompositeConstruct, piece_type, Words(unit, unit + bytes / unit_bytes));
  };
  guarded(store.operands[2], 0, [&] {
    if (store.attribute<MemoryOrder>(0) == MemoryOrder::release) emit_fence(spv::MemorySemanticsReleaseMask);
    for (int first = 0; first < byte_size(type.dtype, type.lanes); first += bytes) {
      Words operands{pointer(memory, store.operands[1], bytes, first / bytes), piece_at(first)};
      if (is_atomic_word(kernel_, store, type)) {
        module_.statement(spv::OpAtomicStore, {operands[0], module_.integer(scope_of(kernel_[memory])),
                                               module_.integer(spv::MemorySemanticsMaskNone), operands[1]});
        continue;
      }
      for (const Word word : memory_operands(store)) operands.push_back(word);
      module_.statement(spv::OpStore, operands);
    }
    return Word{0};
  });
}

Word Emitter::emit_atomic(const Instruction& atomic) {
  const ir::Id memory = atomic.operands[0];
  require<Unsupported>(kernel_[memory].op != Op::local, "kernel {} has an atomic on a private array; use a variable",
                       kernel_.name);
  const spv::Op opcode = atomic_opcode(atomic.attribute<ir::Atomic>(0), atomic.type.dtype);
  if (opcode == spv::OpAtomicFAddEXT)
    module_.need(spv::CapabilityAtomicFloat32AddEXT, "SPV_EXT_shader_atomic_float_add");
  const Word relaxed = module_.integer(spv::MemorySemanticsMaskNone);
  Words operands{pointer(memory, atomic.operands[1], 4), module_.integer(scope_of(kernel_[memory])), relaxed};
  if (opcode == spv::OpAtomicCompareExchange) operands.push_back(relaxed);
  for (size_t i = 2; i < atomic.operands.size(); ++i) operands.push_back(operand(atomic, i));
  return module_.value(opcode, unit_type(atomic.type), operands);
}

void Emitter::emit_barrier(spv::Scope scope, bool orders_globals) {
  // Ordering globals makes a barrier wait for every access that is still on its way.
  const Word memory = orders_globals ? all_memory : Word{spv::MemorySemanticsWorkgroupMemoryMask};
  const Word semantics = memory | spv::MemorySemanticsAcquireReleaseMask | spv::MemorySemanticsMakeAvailableMask |
                         spv::MemorySemanticsMakeVisibleMask;
  module_.statement(spv::OpControlBarrier,
                    {module_.integer(scope), module_.integer(scope), module_.integer(semantics)});
}

void Emitter::emit_fence(spv::MemorySemanticsMask order) {
  const spv::MemorySemanticsMask reach = order == spv::MemorySemanticsAcquireMask
                                             ? spv::MemorySemanticsMakeVisibleMask
                                             : spv::MemorySemanticsMakeAvailableMask;
  module_.statement(spv::OpMemoryBarrier,
                    {module_.integer(spv::ScopeQueueFamily), module_.integer(all_memory | order | reach)});
}

}  // namespace treadle::spirv
