#include <map>
#include <set>

#include "base/error.h"
#include "base/math.h"
#include "ir/legalize/access.h"
#include "ir/legalize/bits.h"
#include "ir/legalize/legalize.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

using kernel::Value;

/// How an array of narrow elements is stored.
struct Packing {
  DType unit = DType::u32;
  int elements = 1;  ///< In one unit.
};

constexpr int64_t low_bits(int count) { return (int64_t{1} << count) - 1; }

class NarrowPacker : public Rewriter {
 public:
  NarrowPacker(const Kernel& kernel, const Capabilities& capabilities, const NativeFeatures& native)
      : Rewriter(kernel, capabilities),
        keeps_f16_(native.float16),
        narrow_globals_(native.narrow_globals),
        spare_shared_bytes_(capabilities.max_shared_bytes - shared_bytes(kernel)) {
    walk(kernel, kernel.body, [&](Id id) {
      const Instruction& instruction = kernel[id];
      if (instruction.op == Op::bitcast &&
          (instruction.type.dtype == DType::f16 || kernel[instruction.operands[0]].type.dtype == DType::f16)) {
        keeps_f16_ = false;
      }
      if (instruction.op != Op::store) return;
      const Type& stored = accessed_type(kernel, instruction);
      if (stored.lanes * bit_width(stored.dtype) < 32) stored_in_parts_.insert(instruction.operands[0]);
    });
  }

 private:
  bool is_held_as_bits(DType dtype) const {
    return dtype != DType::boolean && bit_width(dtype) < 32 && (dtype != DType::f16 || !keeps_f16_);
  }

  Id rewrite(Id id) override {
    const Instruction& original = source()[id];
    const DType dtype = original.type.dtype;
    if (is_memory(original.op) && (dtype == DType::boolean || is_held_as_bits(dtype))) return declare(id);
    if (is_load_or_store(original.op) && packings_.contains(original.operands[0]))
      return original.op == Op::load ? load(id) : store(id);
    if (original.op == Op::cast || original.op == Op::bitcast) {
      const DType from = source()[original.operands[0]].type.dtype;
      if (!is_held_as_bits(from) && !is_held_as_bits(dtype)) return copy(id);
      if (original.op == Op::bitcast) return from_bits(cast(operand(id, 0), DType::u32), dtype).id();
      return (is_held_as_bits(from) ? widened(operand(id, 0), from) : narrowed(operand(id, 0), dtype)).id();
    }
    if (!is_held_as_bits(dtype)) return copy(id);
    require<Unsupported>(!original.type.is_fragment(), "kernel {} cannot have both {} fragments and their bits",
                         source().name, dtype);
    Instruction moved = translated(id);
    moved.type.dtype = DType::u32;
    return out().add(std::move(moved));
  }

  static Value from_bits(const Value& bits, DType dtype) { return dtype == DType::boolean ? not_equal(bits, 0) : bits; }

  static Value widened(const Value& bits, DType narrow) {
    if (is_float(narrow)) return float_from_narrow_bits(bits, narrow);
    const int spare = 32 - bit_width(narrow);
    return is_signed_integer(narrow) ? cast(bits << spare, DType::i32) >> spare : bits;
  }

  static Value narrowed(const Value& value, DType narrow) {
    if (is_float(narrow)) return narrow_bits_from_float(value, narrow);
    return cast(value, DType::u32) & low_bits(bit_width(narrow));
  }

  /// Whole words are fastest, unless stores to parts of them would need atomics.
  Packing choose_packing(Id id) {
    const Instruction& memory = source()[id];
    const int bits = bit_width(memory.type.dtype);
    const Packing words{DType::u32, 32 / bits};
    if (memory.op == Op::local) return {};
    if (!stored_in_parts_.contains(id)) return words;
    if (memory.op == Op::global)
      return narrow_globals_ && bits >= 8 ? Packing{bits == 8 ? DType::u8 : DType::u16} : words;
    const int64_t growth = round_up(sym::constant_of(memory.expr) * (32 - bits), 128) / 8;
    if (growth > spare_shared_bytes_) return words;
    spare_shared_bytes_ -= growth;
    return {};
  }

  Id declare(Id id) {
    const Packing packing = packings_[id] = choose_packing(id);
    Instruction memory = translated(id);
    memory.type = {packing.unit};
    memory.expr = ceil_div(memory.expr, packing.elements);
    return out().add(std::move(memory));
  }

  /// The same access, of the units that hold its elements.
  Instruction unit_access(Id id, const Packing& packing) {
    Instruction access = translated(id);
    access.operands[1] = (operand(id, 1) >> floor_log2(packing.elements)).id();
    return access;
  }

  /// Where in its word an access of less than a word starts.
  Value first_bit(Id id, const Packing& packing) {
    return (cast(operand(id, 1), DType::u32) & (packing.elements - 1)) * (32 / packing.elements);
  }

  Id load(Id id) {
    const Packing packing = packings_.at(source()[id].operands[0]);
    const Type type = source()[id].type;
    const int bits = bit_width(type.dtype);
    Instruction access = unit_access(id, packing);
    access.type = Type::vector(packing.unit, static_cast<int>(ceil_div(type.lanes, packing.elements)));
    Value units(out(), out().add(std::move(access)));
    if (type.lanes < packing.elements) units = units >> first_bit(id, packing);
    std::vector<Value> elements;
    for (int i = 0; i < type.lanes; ++i) {
      const Value unit = cast(units[i / packing.elements], DType::u32);
      elements.push_back(from_bits(unit >> (i % packing.elements * bits) & low_bits(bits), type.dtype));
    }
    return make_vector(elements).id();
  }

  Id store(Id id) {
    const Packing packing = packings_.at(source()[id].operands[0]);
    const int bits = bit_width(accessed_type(source(), source()[id]).dtype);
    const Value elements = operand(id, 3);
    std::vector<Value> units(ceil_div(elements.lanes(), packing.elements), builder().value(DType::u32, 0));
    for (int i = 0; i < elements.lanes(); ++i) {
      Value& unit = units[i / packing.elements];
      unit = cast(elements[i], DType::u32) << (i % packing.elements * bits) | unit;
    }
    Instruction access = unit_access(id, packing);
    if (elements.lanes() < packing.elements) {
      const Value shift = first_bit(id, packing);
      store_part(access, units[0] << shift, Value(low_bits(elements.lanes() * bits)) << shift);
      return no_id;
    }
    for (Value& unit : units) unit = cast(unit, packing.unit);
    access.operands[3] = make_vector(units).id();
    return out().add(std::move(access));
  }

  /// Other invocations may be storing to the rest of the word.
  void store_part(const Instruction& access, const Value& bits, const Value& mask) {
    const auto update = [&](Atomic operation, const Value& value) {
      out().add({Op::atomic,
                 {DType::u32},
                 {access.operands[0], access.operands[1], value.id()},
                 {static_cast<int64_t>(operation)}});
    };
    builder().when({out(), access.operands[2]}, [&] {
      update(Atomic::bit_and, bits | ~mask);
      update(Atomic::bit_or, bits);
    });
  }

  bool keeps_f16_;
  bool narrow_globals_;
  int64_t spare_shared_bytes_;
  std::set<Id> stored_in_parts_;
  std::map<Id, Packing> packings_;
};

}  // namespace

Kernel pack_narrow_types(const Kernel& kernel, const Capabilities& capabilities, const NativeFeatures& native) {
  return NarrowPacker(kernel, capabilities, native).run();
}

}  // namespace treadle::ir
