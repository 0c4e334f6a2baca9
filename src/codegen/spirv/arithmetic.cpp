#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/OpenCL.std.h>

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

Word Emitter::real_arithmetic(const Instruction& instruction, const Words& operands) {
  const Word type = unit_type(instruction.type);
  const auto core = [&](spv::Op opcode) { return module_.value(opcode, type, operands); };
  const auto library = [&](GLSLstd450 glsl, OpenCLLIB::Entrypoints opencl) {
    return module_.extended(glsl, opencl, type, operands);
  };
  switch (instruction.op) {
    case Op::negate: return uncontracted(core(spv::OpFNegate));
    case Op::abs: return library(GLSLstd450FAbs, OpenCLLIB::Fabs);
    case Op::floor: return library(GLSLstd450Floor, OpenCLLIB::Floor);
    case Op::ceil: return library(GLSLstd450Ceil, OpenCLLIB::Ceil);
    case Op::trunc: return library(GLSLstd450Trunc, OpenCLLIB::Trunc);
    case Op::round: return library(GLSLstd450RoundEven, OpenCLLIB::Rint);
    case Op::sqrt: return library(GLSLstd450Sqrt, OpenCLLIB::Sqrt);
    case Op::fast_exp2: return library(GLSLstd450Exp2, OpenCLLIB::Exp2);
    case Op::fast_log2: return library(GLSLstd450Log2, OpenCLLIB::Log2);
    case Op::fast_reciprocal:
      return module_.value(spv::OpFDiv, type, {constant(Scalar::from_integer(DType::f32, 1)), operands[0]});
    case Op::add: return uncontracted(core(spv::OpFAdd));
    case Op::subtract: return uncontracted(core(spv::OpFSub));
    case Op::multiply: return uncontracted(core(spv::OpFMul));
    case Op::divide: return uncontracted(core(spv::OpFDiv));
    case Op::fma: return uncontracted(library(GLSLstd450Fma, OpenCLLIB::Fma));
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
  const auto library = [&](GLSLstd450 glsl, OpenCLLIB::Entrypoints opencl) {
    return module_.extended(glsl, opencl, type, operands);
  };
  switch (instruction.op) {
    case Op::negate: return core(spv::OpSNegate);
    case Op::abs: return is_signed ? library(GLSLstd450SAbs, OpenCLLIB::SAbs) : operands[0];
    case Op::bit_not: return core(spv::OpNot);
    case Op::popcount: return core(spv::OpBitCount);
    case Op::leading_zeros: {
      const Word found = library(GLSLstd450FindUMsb, OpenCLLIB::Clz);
      return module_.is_shader() ? module_.value(spv::OpISub, type, {module_.integer(31), found}) : found;
    }
    case Op::add: return core(spv::OpIAdd);
    case Op::subtract: return core(spv::OpISub);
    case Op::multiply: return core(spv::OpIMul);
    case Op::divide: return core(is_signed ? spv::OpSDiv : spv::OpUDiv);
    case Op::remainder: return core(spv::OpUMod);
    case Op::min:
      return is_signed ? library(GLSLstd450SMin, OpenCLLIB::SMin) : library(GLSLstd450UMin, OpenCLLIB::UMin);
    case Op::max:
      return is_signed ? library(GLSLstd450SMax, OpenCLLIB::SMax) : library(GLSLstd450UMax, OpenCLLIB::UMax);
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
    case Op::bit_not:
      // Intel's compiler, as in Debian 12, gives up on OpLogicalNot.
      return module_.value(spv::OpLogicalNotEqual, module_.bool_type(), {operands[0], constant({DType::boolean, 1})});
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
    return shifted(spv::OpShiftRightArithmetic, shifted(spv::OpShiftLeftLogical, value, 32 - bit_width(from)),
                   32 - bit_width(from));
  if (scalar_type(from) == type) return value;
  return convert(is_signed_integer(from) ? spv::OpSConvert : spv::OpUConvert);
}

Word Emitter::emit_bitcast(Word value, DType from, DType to) {
  if (from == DType::boolean) return emit_cast(value, from, DType::u32);
  if (to == DType::boolean) return emit_cast(value, DType::u32, to);
  return scalar_type(from) == scalar_type(to) ? value : bitcast(value, scalar_type(to));
}

}  // namespace treadle::spirv
