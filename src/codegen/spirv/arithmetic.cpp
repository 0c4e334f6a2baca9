#include <spirv/unified1/GLSL.std.450.h>

#include "base/error.h"
#include "codegen/spirv/emitter.h"

namespace treadle::spirv {

using ir::Op;

Word Emitter::emit_arithmetic(const Instruction& instruction) {
  Words operands;
  for (const ir::Id id : instruction.operands) operands.push_back(values_[id][0]);
  if (instruction.op == Op::select) return module_.value(spv::OpSelect, unit_type(instruction.type), operands);
  const DType dtype = operand_type(instruction, 0).dtype;
  if (dtype == DType::boolean) return boolean_arithmetic(instruction, operands);
  return is_float(dtype) ? real_arithmetic(instruction, operands) : integer_arithmetic(instruction, operands);
}

Word Emitter::uncontracted(Word result) {
  module_.decorate(result, spv::DecorationNoContraction);
  return result;
}

Word Emitter::real_arithmetic(const Instruction& instruction, const Words& operands) {
  const Word type = unit_type(instruction.type);
  const auto core = [&](spv::Op opcode) { return module_.value(opcode, type, operands); };
  const auto glsl = [&](GLSLstd450 function) { return module_.extended(function, type, operands); };
  switch (instruction.op) {
    case Op::negate: return uncontracted(core(spv::OpFNegate));
    case Op::abs: return glsl(GLSLstd450FAbs);
    case Op::floor: return glsl(GLSLstd450Floor);
    case Op::ceil: return glsl(GLSLstd450Ceil);
    case Op::trunc: return glsl(GLSLstd450Trunc);
    case Op::round: return glsl(GLSLstd450RoundEven);
    case Op::sqrt: return glsl(GLSLstd450Sqrt);
    case Op::fast_exp2: return glsl(GLSLstd450Exp2);
    case Op::fast_log2: return glsl(GLSLstd450Log2);
    case Op::fast_reciprocal:
      return module_.value(spv::OpFDiv, type, {constant(Scalar::from_integer(DType::f32, 1)), operands[0]});
    case Op::add: return uncontracted(core(spv::OpFAdd));
    case Op::subtract: return uncontracted(core(spv::OpFSub));
    case Op::multiply: return uncontracted(core(spv::OpFMul));
    case Op::divide: return uncontracted(core(spv::OpFDiv));
    case Op::fma: return uncontracted(glsl(GLSLstd450Fma));
    case Op::equal: return core(spv::OpFOrdEqual);
    case Op::not_equal: return core(spv::OpFUnordNotEqual);
    case Op::less: return core(spv::OpFOrdLessThan);
    case Op::less_equal: return core(spv::OpFOrdLessThanEqual);
    default: internal_error(formatted("{} of floats was not legalised", instruction.op));
  }
}

Word Emitter::integer_arithmetic(const Instruction& instruction, const Words& operands) {
  const Word type = unit_type(instruction.type);
  const bool is_signed = is_signed_integer(operand_type(instruction, 0).dtype);
  const auto core = [&](spv::Op opcode) { return module_.value(opcode, type, operands); };
  const auto glsl = [&](GLSLstd450 function) { return module_.extended(function, type, operands); };
  switch (instruction.op) {
    case Op::negate: return core(spv::OpSNegate);
    case Op::abs: return is_signed ? glsl(GLSLstd450SAbs) : operands[0];
    case Op::bit_not: return core(spv::OpNot);
    case Op::popcount: return core(spv::OpBitCount);
    case Op::leading_zeros: return module_.value(spv::OpISub, type, {module_.integer(31), glsl(GLSLstd450FindUMsb)});
    case Op::add: return core(spv::OpIAdd);
    case Op::subtract: return core(spv::OpISub);
    case Op::multiply: return core(spv::OpIMul);
    case Op::divide: return core(is_signed ? spv::OpSDiv : spv::OpUDiv);
    case Op::remainder: return core(spv::OpUMod);
    case Op::min: return glsl(is_signed ? GLSLstd450SMin : GLSLstd450UMin);
    case Op::max: return glsl(is_signed ? GLSLstd450SMax : GLSLstd450UMax);
    case Op::bit_and: return core(spv::OpBitwiseAnd);
    case Op::bit_or: return core(spv::OpBitwiseOr);
    case Op::bit_xor: return core(spv::OpBitwiseXor);
    case Op::shift_left: return core(spv::OpShiftLeftLogical);
    case Op::shift_right: return core(is_signed ? spv::OpShiftRightArithmetic : spv::OpShiftRightLogical);
    case Op::equal: return core(spv::OpIEqual);
    case Op::not_equal: return core(spv::OpINotEqual);
    case Op::less: return core(is_signed ? spv::OpSLessThan : spv::OpULessThan);
    case Op::less_equal: return core(is_signed ? spv::OpSLessThanEqual : spv::OpULessThanEqual);
    case Op::fma:
      return module_.value(spv::OpIAdd, type,
                           {module_.value(spv::OpIMul, type, {operands[0], operands[1]}), operands[2]});
    default: internal_error(formatted("{} of integers was not legalised", instruction.op));
  }
}

Word Emitter::boolean_arithmetic(const Instruction& instruction, const Words& operands) {
  const auto core = [&](spv::Op opcode) { return module_.value(opcode, module_.bool_type(), operands); };
  switch (instruction.op) {
    case Op::bit_not: return core(spv::OpLogicalNot);
    case Op::bit_and: return core(spv::OpLogicalAnd);
    case Op::bit_or: return core(spv::OpLogicalOr);
    case Op::equal: return core(spv::OpLogicalEqual);
    default: return core(spv::OpLogicalNotEqual);
  }
}

Word Emitter::half_from_float(Word value) {
  const Word half = uncontracted(module_.value(spv::OpFConvert, module_.float_type(16), {value}));
  return module_.value(spv::OpUConvert, module_.integer_type(), {bitcast(half, module_.integer_type(16))});
}

Word Emitter::float_from_half(Word bits) {
  const Word half = bitcast(module_.value(spv::OpUConvert, module_.integer_type(16), {bits}), module_.float_type(16));
  return uncontracted(module_.value(spv::OpFConvert, module_.float_type(32), {half}));
}

/// NVIDIA's compiler drops a narrowing that is widened again. It cannot if the bits meet a zero that it does not know.
Word Emitter::hide_rounding(const Instruction& cast) {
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

Word Emitter::emit_cast(Word value, DType from, DType to) {
  const Word type = scalar_type(to);
  const auto convert = [&](spv::Op opcode) { return module_.value(opcode, type, {value}); };
  if (from == DType::f16) return float_from_half(value);
  if (to == DType::f16) return half_from_float(value);
  if (from == DType::boolean)
    return module_.value(spv::OpSelect, type, {value, constant(Scalar::from_integer(to, 1)), constant({to, 0})});
  if (to == DType::boolean)
    return module_.value(is_float(from) ? spv::OpFUnordNotEqual : spv::OpINotEqual, type, {value, constant({from, 0})});
  if (is_float(from))
    return convert(is_float(to) ? spv::OpFConvert : is_signed_integer(to) ? spv::OpConvertFToS : spv::OpConvertFToU);
  if (is_float(to)) return convert(is_signed_integer(from) ? spv::OpConvertSToF : spv::OpConvertUToF);

  if (bit_width(to) < 32)
    return module_.value(spv::OpBitwiseAnd, type, {value, module_.integer((1U << bit_width(to)) - 1)});
  if (bit_width(from) < 32 && is_signed_integer(from))
    return module_.value(spv::OpBitFieldSExtract, type, {value, module_.integer(0), module_.integer(bit_width(from))});
  if (scalar_type(from) == type) return value;
  return convert(is_signed_integer(from) ? spv::OpSConvert : spv::OpUConvert);
}

Word Emitter::emit_bitcast(Word value, DType from, DType to) {
  if (from == DType::boolean) return emit_cast(value, from, DType::u32);
  if (to == DType::boolean) return emit_cast(value, DType::u32, to);
  return scalar_type(from) == scalar_type(to) ? value : bitcast(value, scalar_type(to));
}

}  // namespace treadle::spirv
