#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "codegen/spirv/emitter.h"

namespace treadle::spirv {
namespace {

using ir::MemoryOrder;
using ir::Op;

constexpr int widest_piece = 16;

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

/// Only an atomic access may race, and there are some for single words. Other ordered accesses are volatile.
bool is_atomic_word(const ir::Kernel& kernel, const ir::Instruction& access, const ir::Type& type) {
  return access.attribute<MemoryOrder>(0) != MemoryOrder::plain && kernel[access.operands[0]].op != Op::local &&
         type.is_scalar() && is_integer(type.dtype) && bit_width(type.dtype) == 32;
}

}  // namespace

int Emitter::piece_bytes(ir::Id memory, const ir::Type& accessed) const {
  const int whole = byte_width(accessed.dtype) * accessed.lanes;
  // NVIDIA's driver garbles a pair of bytes that moves as one 16-bit integer.
  return has_views(memory) && whole >= 4 ? std::min(whole, widest_piece) : byte_width(accessed.dtype);
}

Word Emitter::type_of_piece(ir::Id memory, int bytes) {
  const DType dtype = kernel_[memory].type.dtype;
  const Word unit = byte_width(dtype) < 4 ? module_.integer_type(std::min(bytes, 4) * 8) : scalar_type(dtype);
  return module_.vector_type(unit, std::max(1, bytes / std::max(4, byte_width(dtype))));
}

Words Emitter::emit_load(const Instruction& load) {
  const ir::Id memory = load.operands[0];
  const int bytes = piece_bytes(memory, load.type);
  const Word piece_type = type_of_piece(memory, bytes);
  const Word unit = bit_width(load.type.dtype) < 32 ? module_.integer_type() : unit_type(load.type);
  const Word units_in_piece = bytes / std::max(4, byte_width(load.type.dtype));
  Words units;
  for (int first = 0; first < byte_size(load.type.dtype, load.type.lanes); first += bytes) {
    const Word piece = guarded(load.operands[2], bytes < 4 ? unit : piece_type, [&] {
      Words operands{pointer(memory, load.operands[1], bytes, first / bytes)};
      if (is_atomic_word(kernel_, load, load.type)) {
        return module_.value(
            spv::OpAtomicLoad, piece_type,
            {operands[0], module_.integer(scope_of(kernel_[memory])),
             module_.integer(module_.is_shader() ? spv::MemorySemanticsVolatileMask : spv::MemorySemanticsMaskNone)});
      }
      for (const Word word : memory_operands(load, bytes)) operands.push_back(word);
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
  const Word piece_type = type_of_piece(memory, bytes);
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
      for (const Word word : memory_operands(store, bytes)) operands.push_back(word);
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
  Words operands{pointer(memory, atomic.operands[1], 4, 0), module_.integer(scope_of(kernel_[memory])), relaxed};
  if (opcode == spv::OpAtomicCompareExchange) operands.push_back(relaxed);
  for (size_t i = 2; i < atomic.operands.size(); ++i) operands.push_back(operand(atomic, i));
  return module_.value(opcode, unit_type(atomic.type), operands);
}

}  // namespace treadle::spirv
