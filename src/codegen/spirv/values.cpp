#include "base/math.h"
#include "codegen/spirv/emitter.h"

namespace treadle::spirv {

Word Emitter::scalar_type(DType dtype) {
  if (dtype == DType::boolean) return module_.bool_type();
  const int width = bit_width(dtype);
  return is_float(dtype) && width >= 32 ? module_.float_type(width) : module_.integer_type(std::max(width, 32));
}

Word Emitter::unit_type(const ir::Type& type) {
  if (type.is_fragment()) return fragment_type(type);
  return type.lanes > 1 && type.dtype == DType::boolean ? module_.integer_type() : scalar_type(type.dtype);
}

int Emitter::unit_count(const ir::Type& type) {
  return type.is_fragment() ? 1 : static_cast<int>(ceil_div(type.lanes * std::min(bit_width(type.dtype), 32), 32));
}

Word Emitter::constant(const Scalar& scalar) {
  const Word type = scalar_type(scalar.dtype);
  if (scalar.dtype == DType::boolean)
    return module_.constant(scalar.bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, type);
  Words words{static_cast<Word>(scalar.bits)};
  if (bit_width(scalar.dtype) == 64) words.push_back(static_cast<Word>(scalar.bits >> 32));
  return module_.constant(spv::OpConstant, type, words);
}

Word Emitter::shifted(spv::Op shift, Word word, int bits) {
  return bits == 0 ? word : module_.value(shift, module_.integer_type(), {word, module_.integer(bits)});
}

Words Emitter::emit_vector(const Instruction& vector) {
  if (vector.type.is_fragment()) return {assemble_fragment(vector)};
  const int width = bit_width(vector.type.dtype);
  Words units;
  for (int i = 0; i < vector.type.lanes; ++i) {
    const Word element = operand(vector, i);
    const Word bits = vector.type.dtype == DType::boolean ? emit_cast(element, DType::boolean, DType::u32) : element;
    if (i * width % 32 == 0) {
      units.push_back(bits);
    } else {
      units.back() = module_.value(spv::OpBitwiseOr, module_.integer_type(),
                                   {units.back(), shifted(spv::OpShiftLeftLogical, bits, i * width % 32)});
    }
  }
  return units;
}

Word Emitter::emit_extract(const Instruction& extract) {
  if (operand_type(extract, 0).is_fragment()) return fragment_element(extract);
  const Words& units = values_[extract.operands[0]];
  const int element = extract.attribute<int>(0);
  const int width = bit_width(extract.type.dtype);
  if (width >= 32) return units[element];
  const int first_bit = element * width;
  Word bits = shifted(spv::OpShiftRightLogical, units[first_bit / 32], first_bit % 32);
  if ((first_bit + width) % 32 != 0) bits = emit_cast(bits, DType::u32, width == 8 ? DType::u8 : DType::u16);
  return extract.type.dtype == DType::boolean ? emit_cast(bits, DType::u32, DType::boolean) : bits;
}

Words Emitter::emit_variable_access(const Instruction& access) {
  const Words& variables = values_[access.operands[0]];
  Words units;
  for (size_t i = 0; i < variables.size(); ++i) {
    if (access.op == ir::Op::get) {
      units.push_back(module_.value(spv::OpLoad, unit_type(access.type), {variables[i]}));
    } else {
      module_.statement(spv::OpStore, {variables[i], values_[access.operands[1]][i]});
    }
  }
  return units;
}

}  // namespace treadle::spirv
