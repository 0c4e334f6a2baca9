// Casts, and the packing of elements into vectors.
#include "base/error.h"
#include "codegen/ptx/operations.h"

namespace treadle::ptx {
namespace {

int register_bits(DType dtype) { return storage_of({dtype}).word_bits; }

std::string convert(Emitter& out, std::string_view rounding, DType to, DType from, const std::string& value) {
  return out.compute(register_bits(to), formatted("cvt{}.{}.{}", rounding, type_name(to), type_name(from)), {value});
}

/// Before sm_80, rounding to nearest even is done on the bits.
std::string round_to_bf16(Emitter& out, const std::string& value) {
  const std::string odd = out.compute(32, "bfe.u32", {value, "16", "1"});
  const std::string rounded = out.compute(32, "add.u32", {out.compute(32, "add.u32", {value, "0x7FFF"}), odd});
  const std::string is_nan = out.compute(predicate_bits, "setp.nan.f32", {value, value});
  const std::string upper = out.compute(32, "shr.u32", {rounded, "16"});
  return out.compute(16, "cvt.u16.u32", {out.compute(32, "selp.b32", {"0x7FFF", upper, is_nan})});
}

/// An element of a vector is widened straight from its word, which ptxas would otherwise take apart first.
std::string widen_bf16(Emitter& out, Id half) {
  if (out[half].op != Op::extract) return out.compute(32, "mov.b32", {braced(Words{"0", out.in_register(half)})});
  const int64_t element = out[half].attribute(0);
  const std::string& word = out.words(out[half].operands[0]).at(element / 2);
  return element % 2 == 0 ? out.compute(32, "shl.b32", {word, "16"}) : out.compute(32, "and.b32", {word, "0xFFFF0000"});
}

std::string float_to_float(Emitter& out, DType to, DType from, const std::string& value) {
  if (to == DType::bf16 && out.target().sm < 80) return round_to_bf16(out, value);
  return convert(out, bit_width(to) < bit_width(from) ? ".rn" : "", to, from, value);
}

std::string float_to_integer(Emitter& out, DType to, DType from, const std::string& value) {
  std::string truncated = convert(out, ".rzi", to, from, value);
  if (bit_width(to) == 32 && from == DType::f32) return truncated;
  // With 64 bits on either side, the hardware turns NaN into the sign bit.
  const std::string is_nan = out.compute(predicate_bits, "setp.nan." + type_name(from), {value, value});
  return out.compute(bit_width(to), "selp." + type_name(to), {"0", truncated, is_nan});
}

bool is_cast_from_f32(const Emitter& out, Id id) {
  return out[id].op == Op::cast && out[out[id].operands[0]].type.dtype == DType::f32;
}

std::string pack_halves(Emitter& out, Id low, Id high) {
  if (out.target().sm >= 80 && is_cast_from_f32(out, low) && is_cast_from_f32(out, high)) {
    return out.compute(32, formatted("cvt.rn.{}x2.f32", type_name(out[low].type.dtype)),
                       {out.operand(out[high].operands[0]), out.operand(out[low].operands[0])});
  }
  return out.compute(32, "mov.b32", {braced(Words{out.in_register(low), out.in_register(high)})});
}

std::string pack_two_bytes(Emitter& out, Id low, Id high) {
  const auto widened = [&](Id byte) { return out.compute(32, "cvt.u32.u16", to_stored(out, byte)); };
  return out.compute(32, "prmt.b32", {widened(low), widened(high), "0x40"});
}

}  // namespace

Words emit_cast(Emitter& out, const Instruction& instruction) {
  const DType to = instruction.type.dtype;
  const DType from = out[instruction.operands[0]].type.dtype;
  if (from == DType::bf16) return {widen_bf16(out, instruction.operands[0])};
  const std::string value = out.in_register(instruction.operands[0]);
  if (from == DType::boolean) {
    const std::string opcode = "selp." + type_name(to);
    return {out.compute(bit_width(to), opcode, {literal(Scalar::from_integer(to, 1)), literal({to, 0}), value})};
  }
  if (to == DType::boolean) {
    const std::string opcode = (is_float(from) ? "setp.neu." : "setp.ne.") + type_name(from);
    return {out.compute(predicate_bits, opcode, {value, literal({from, 0})})};
  }
  if (is_float(from))
    return {is_float(to) ? float_to_float(out, to, from, value) : float_to_integer(out, to, from, value)};
  if (is_integer(to) && is_integer(from) && bit_width(to) == bit_width(from)) return {value};
  return {convert(out, is_float(to) ? ".rn" : "", to, from, value)};
}

Words emit_bitcast(Emitter& out, const Instruction& instruction) {
  return from_stored(out, instruction.type, to_stored(out, instruction.operands[0]));
}

Words to_stored(Emitter& out, Id value) {
  if (out[value].type != ir::Type{DType::boolean}) return out.registers(value);
  return {out.compute(16, "selp.b16", {"1", "0", out.operand(value)})};
}

Words from_stored(Emitter& out, const ir::Type& type, Words stored) {
  if (type != ir::Type{DType::boolean}) return stored;
  return {out.compute(predicate_bits, "setp.ne.b16", {out.compute(16, "and.b16", {stored[0], "0xFF"}), "0"})};
}

Words emit_vector(Emitter& out, const Instruction& instruction) {
  const size_t lanes = instruction.type.lanes;
  const int bits = bit_width(instruction.type.dtype);
  // A fill has one operand, and the last word of a narrow vector may have room to spare.
  const auto element = [&](size_t i) { return instruction.operands[std::min(i, instruction.operands.size() - 1)]; };
  Words words;
  for (size_t i = 0; i < lanes; i += std::max(1, 32 / bits)) {
    if (bits == 16) {
      words.push_back(pack_halves(out, element(i), element(i + 1)));
    } else if (bits == 8) {
      words.push_back(out.compute(32, "prmt.b32",
                                  {pack_two_bytes(out, element(i), element(i + 1)),
                                   pack_two_bytes(out, element(i + 2), element(i + 3)), "0x5410"}));
    } else {
      for (std::string& word : out.registers(element(i))) words.push_back(std::move(word));
    }
  }
  return words;
}

Words emit_extract(Emitter& out, const Instruction& instruction) {
  const Words& words = out.words(instruction.operands[0]);
  const auto element = instruction.attribute<int>(0);
  const int bits = bit_width(instruction.type.dtype);
  if (bits >= 32) {
    const int count = storage_of(instruction.type).words;
    return {words.begin() + element * count, words.begin() + (element + 1) * count};
  }
  const std::string& word = words.at(element * bits / 32);
  const int shift = element * bits % 32;
  if (bits == 16) {
    const std::string half = out.new_register(16);
    out.line(shift == 0 ? "mov.b32 {{{}, _}}, {}" : "mov.b32 {{_, {}}}, {}", half, word);
    return {half};
  }
  const std::string shifted = shift == 0 ? word : out.compute(32, "shr.u32", {word, std::to_string(shift)});
  return from_stored(out, instruction.type, {out.compute(16, "cvt.u16.u32", {shifted})});
}

}  // namespace treadle::ptx
