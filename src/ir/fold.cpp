// Local simplifications. Those on floats keep every bit of the result.
#include <cmath>

#include "ir/assembler.h"
#include "ir/evaluate.h"

namespace treadle::ir {
namespace {

using Folded = std::optional<Id>;

bool is_constant(const Assembler& out, Id id, int64_t value) {
  const auto known = out.constant_value(id);
  return known && compute_type(known->dtype) == known->dtype && *known == Scalar::from_integer(known->dtype, value);
}

Id zero(Assembler& out, Type type) {
  const Id element = out.constant({type.dtype, 0});
  return type.is_scalar() ? element : out.add({Op::vector, type, std::vector<Id>(type.lanes, element)});
}

Folded fold_constants(Assembler& out, const Instruction& instruction) {
  const auto convertible = [](DType dtype) { return dtype <= DType::f64; };
  if (!convertible(instruction.type.dtype)) return std::nullopt;
  for (const Id operand : instruction.operands) {
    if (out[operand].op != Op::constant || !convertible(out[operand].type.dtype)) return std::nullopt;
  }
  std::vector<Scalar> values;
  for (const Id operand : instruction.operands) values.push_back(out[operand].constant());
  return out.constant(evaluate(instruction.op, instruction.type.dtype, values));
}

/// The rules for `a op b`, where `b` may be a constant.
Folded fold_identity(Assembler& out, Op op, DType dtype, Id a, Id b) {
  const bool exact = !is_float(dtype);
  const bool by_zero = is_constant(out, b, 0);
  const bool by_one = is_constant(out, b, 1);
  const bool by_true = by_one && dtype == DType::boolean;
  switch (op) {
    case Op::add: return exact && by_zero ? Folded(a) : std::nullopt;
    case Op::subtract:
    case Op::bit_xor:
    case Op::shift_left:
    case Op::shift_right: return by_zero ? Folded(a) : std::nullopt;
    case Op::multiply: return by_one ? Folded(a) : exact && by_zero ? Folded(b) : std::nullopt;
    case Op::bit_and: return by_zero ? Folded(b) : by_true || a == b ? Folded(a) : std::nullopt;
    case Op::bit_or: return by_true ? Folded(b) : by_zero || a == b ? Folded(a) : std::nullopt;
    case Op::min:
    case Op::max: return a == b ? Folded(a) : std::nullopt;
    case Op::pow:
      return by_one                   ? Folded(a)
             : is_constant(out, b, 2) ? Folded(out.add({Op::multiply, {dtype}, {a, a}}))
                                      : std::nullopt;
    default: return by_one && op == Op::divide ? Folded(a) : std::nullopt;
  }
}

/// Dividing by a power of two is multiplying by its reciprocal. So is dividing by zero, which lavapipe leaves
/// undefined.
Folded fold_exact_division(Assembler& out, const Instruction& instruction) {
  const auto divisor = out.constant_value(instruction.operands[1]);
  if (!divisor) return std::nullopt;
  int exponent = 0;
  const double fraction = std::abs(std::frexp(divisor->to_double(), &exponent));
  if ((fraction != 0.5 && fraction != 0) || std::abs(exponent) > 100) return std::nullopt;
  const Id reciprocal = out.constant(Scalar::from_double(divisor->dtype, 1 / divisor->to_double()));
  return out.add({Op::multiply, instruction.type, {instruction.operands[0], reciprocal}});
}

Folded fold_arithmetic(Assembler& out, const Instruction& instruction) {
  const Op op = instruction.op;
  const DType dtype = instruction.type.dtype;
  if (instruction.operands.size() != 2) return std::nullopt;
  const Id a = instruction.operands[0];
  const Id b = instruction.operands[1];
  if (const Folded simpler = fold_identity(out, op, dtype, a, b)) return simpler;
  if (op == Op::divide && is_float(dtype)) return fold_exact_division(out, instruction);
  // A boolean that was made a condition comes back as this.
  if (op == Op::less && is_constant(out, a, 0) && out[b].op == Op::cast &&
      out[out[b].operands[0]].type.dtype == DType::boolean)
    return out[b].operands[0];
  const bool commutes = op == Op::add || op == Op::multiply || (op >= Op::bit_and && op <= Op::bit_xor);
  return commutes && out[a].op == Op::constant ? Folded(out.add({op, instruction.type, {b, a}})) : std::nullopt;
}

Folded fold_conversion(const Assembler& out, const Instruction& instruction) {
  const Instruction& source = out[instruction.operands[0]];
  if (source.type == instruction.type) return instruction.operands[0];
  if (source.op != instruction.op || out[source.operands[0]].type != instruction.type) return std::nullopt;
  // There and back again, through a type that loses nothing.
  const DType inner = instruction.type.dtype;
  const DType middle = source.type.dtype;
  const bool lossless = instruction.op == Op::bitcast || middle == compute_type(inner) ||
                        (is_integer(inner) && is_integer(middle) && bit_width(middle) >= bit_width(inner));
  return lossless ? Folded(source.operands[0]) : std::nullopt;
}

/// A vector that only puts another back together.
Folded fold_vector(const Assembler& out, const Instruction& instruction) {
  const Instruction& first = out[instruction.operands[0]];
  if (first.op != Op::extract || out[first.operands[0]].type != instruction.type) return std::nullopt;
  for (int i = 0; i < instruction.type.lanes; ++i) {
    const Instruction& element = out[instruction.operands[i]];
    if (element.op != Op::extract || element.operands != first.operands || element.attribute(0) != i)
      return std::nullopt;
  }
  return first.operands[0];
}

}  // namespace

Folded fold(Assembler& out, const Instruction& instruction) {
  const std::vector<Id>& operands = instruction.operands;
  switch (instruction.op) {
    case Op::index:
      if (const auto known = instruction.expr.constant())
        return out.constant(Scalar::from_integer(instruction.type.dtype, *known));
      return std::nullopt;
    case Op::select:
      if (const auto known = out.constant_value(operands[0])) return operands[known->bits != 0 ? 1 : 2];
      return operands[1] == operands[2] ? Folded(operands[1]) : std::nullopt;
    case Op::cast:
    case Op::bitcast:
      if (const Folded known = fold_constants(out, instruction)) return known;
      return fold_conversion(out, instruction);
    case Op::vector: return instruction.type.is_scalar() ? operands[0] : fold_vector(out, instruction);
    case Op::extract:
      if (out[operands[0]].type.is_scalar()) return operands[0];
      return out[operands[0]].op == Op::vector ? Folded(out[operands[0]].operands.at(instruction.attribute(0)))
                                               : std::nullopt;
    case Op::load: return is_constant(out, operands[2], 0) ? Folded(zero(out, instruction.type)) : std::nullopt;
    case Op::store: return is_constant(out, operands[2], 0) ? Folded(no_id) : std::nullopt;
    default:
      if (!is_arithmetic(instruction.op)) return std::nullopt;
      if (const Folded known = fold_constants(out, instruction)) return known;
      return fold_arithmetic(out, instruction);
  }
}

}  // namespace treadle::ir
