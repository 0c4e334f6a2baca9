#include "base/error.h"
#include "codegen/ptx/operations.h"

namespace treadle::ptx {
namespace {

/// Naming the rounding stops ptxas from contracting a product and a sum.
std::string_view float_opcode(Op op) {
  switch (op) {
    case Op::negate: return "neg.{0}";
    case Op::abs: return "abs.{0}";
    case Op::floor: return "cvt.rmi.{0}.{0}";
    case Op::ceil: return "cvt.rpi.{0}.{0}";
    case Op::trunc: return "cvt.rzi.{0}.{0}";
    case Op::round: return "cvt.rni.{0}.{0}";
    case Op::sqrt: return "sqrt.rn.{0}";
    case Op::fast_exp2: return "ex2.approx.ftz.{0}";
    case Op::fast_log2: return "lg2.approx.{0}";
    case Op::fast_reciprocal: return "rcp.approx.ftz.{0}";
    case Op::add: return "add.rn.{0}";
    case Op::subtract: return "sub.rn.{0}";
    case Op::multiply: return "mul.rn.{0}";
    case Op::divide: return "div.rn.{0}";
    case Op::fma: return "fma.rn.{0}";
    case Op::equal: return "setp.eq.{0}";
    case Op::not_equal: return "setp.neu.{0}";
    case Op::less: return "setp.lt.{0}";
    case Op::less_equal: return "setp.le.{0}";
    default: internal_error(formatted("{} was not lowered", op));
  }
}

/// {0} is the type and {1} its width.
std::string_view integer_opcode(Op op) {
  switch (op) {
    case Op::negate: return "neg.s{1}";
    case Op::abs: return "abs.{0}";
    case Op::bit_not: return "not.b{1}";
    case Op::popcount: return "popc.b{1}";
    case Op::leading_zeros: return "clz.b{1}";
    case Op::add: return "add.{0}";
    case Op::subtract: return "sub.{0}";
    case Op::multiply: return "mul.lo.{0}";
    case Op::divide: return "div.{0}";
    case Op::remainder: return "rem.{0}";
    case Op::multiply_high: return "mul.hi.{0}";
    case Op::min: return "min.{0}";
    case Op::max: return "max.{0}";
    case Op::bit_and: return "and.b{1}";
    case Op::bit_or: return "or.b{1}";
    case Op::bit_xor: return "xor.b{1}";
    case Op::shift_left: return "shl.b{1}";
    case Op::shift_right: return "shr.{0}";
    case Op::fma: return "mad.lo.{0}";
    case Op::equal: return "setp.eq.{0}";
    case Op::not_equal: return "setp.ne.{0}";
    case Op::less: return "setp.lt.{0}";
    case Op::less_equal: return "setp.le.{0}";
    default: internal_error(formatted("{} does not take integers", op));
  }
}

int result_bits(Op op, DType dtype) { return is_comparison(op) ? predicate_bits : bit_width(dtype); }

std::string extremum(Emitter& out, Op op, DType dtype, const Words& operands) {
  if (dtype == DType::f32 && out.target().sm >= 80) return out.compute(32, formatted("{}.NaN.f32", op), operands);
  const int bits = bit_width(dtype);
  const std::string type = type_name(dtype);
  const std::string number = out.compute(bits, formatted("{}.{}", op, type), operands);
  const std::string unordered = out.compute(predicate_bits, "setp.nan." + type, operands);
  return out.compute(bits, "selp." + type, {bits == 32 ? "0f7FFFFFFF" : "0d7FF8000000000000", number, unordered});
}

std::string float_operation(Emitter& out, Op op, DType dtype, const Words& operands) {
  if (op == Op::min || op == Op::max) return extremum(out, op, dtype, operands);
  if (op == Op::is_nan) return out.compute(predicate_bits, "setp.nan." + type_name(dtype), {operands[0], operands[0]});
  return out.compute(result_bits(op, dtype), formatted(float_opcode(op), type_name(dtype)), operands);
}

std::string integer_operation(Emitter& out, Op op, DType dtype, Words operands) {
  if (op == Op::abs && !is_signed_integer(dtype)) return operands[0];
  const int bits = bit_width(dtype);
  const std::string opcode = formatted(integer_opcode(op), type_name(dtype), bits);
  // Counts of bits are 32 bits wide, whatever they count.
  if (bits == 64 && (op == Op::popcount || op == Op::leading_zeros))
    return out.compute(64, "cvt.u64.u32", {out.compute(32, opcode, operands)});
  if (bits == 64 && (op == Op::shift_left || op == Op::shift_right) && is_register(operands[1]))
    operands[1] = out.compute(32, "cvt.u32.u64", {operands[1]});
  return out.compute(result_bits(op, dtype), opcode, operands);
}

std::string logical_operation(Emitter& out, Op op, const Words& operands) {
  switch (op) {
    case Op::bit_not: return out.compute(predicate_bits, "not.pred", operands);
    case Op::bit_and: return out.compute(predicate_bits, "and.pred", operands);
    case Op::bit_or: return out.compute(predicate_bits, "or.pred", operands);
    case Op::equal: return logical_operation(out, Op::bit_not, {logical_operation(out, Op::not_equal, operands)});
    default: return out.compute(predicate_bits, "xor.pred", operands);
  }
}

Words emit_select(Emitter& out, const Instruction& select) {
  const std::string& condition = out.operand(select.operands[0]);
  const Words& if_true = out.words(select.operands[1]);
  const Words& if_false = out.words(select.operands[2]);
  const int bits = storage_of(select.type).word_bits;
  Words result = out.new_registers(select.type);
  for (size_t i = 0; i < result.size(); ++i) {
    if (bits == predicate_bits) {
      out.line("mov.pred {}, {}", result[i], if_false[i]);
      out.line("@{} mov.pred {}, {}", condition, result[i], if_true[i]);
    } else {
      out.line("selp.b{} {}, {}, {}, {}", bits, result[i], if_true[i], if_false[i], condition);
    }
  }
  return result;
}

}  // namespace

Words emit_arithmetic(Emitter& out, const Instruction& instruction) {
  if (instruction.op == Op::select) return emit_select(out, instruction);
  if (const auto uniform = emit_per_warp(out, instruction)) return {*uniform};
  const DType dtype = out[instruction.operands[0]].type.dtype;
  Words operands;
  for (const Id operand : instruction.operands) operands.push_back(out.operand(operand));
  if (dtype == DType::boolean) return {logical_operation(out, instruction.op, operands)};
  if (is_float(dtype)) return {float_operation(out, instruction.op, dtype, operands)};
  return {integer_operation(out, instruction.op, dtype, std::move(operands))};
}

}  // namespace treadle::ptx
