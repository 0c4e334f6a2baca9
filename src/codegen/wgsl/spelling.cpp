#include "codegen/wgsl/spelling.h"

#include <cmath>
#include <limits>

#include "base/error.h"

namespace treadle::codegen::wgsl {
namespace {

using ir::Op;

std::string_view literal_suffix(DType dtype) {
  switch (dtype) {
    case DType::i32: return "i";
    case DType::u32: return "u";
    case DType::i64: return "li";
    case DType::u64: return "lu";
    case DType::f64: return "lf";
    default: return "f";
  }
}

/// Front ends disagree on these literals, or reject them.
bool needs_bits(const Scalar& real) {
  if (real.bits == 0) return false;
  return real.dtype == DType::f64 ? !std::isnormal(real.to_double())
                                  : !std::isnormal(static_cast<float>(real.to_double()));
}

/// A word that is not known until the shader runs, since grids have no third axis. Front ends reject infinities, NaN
/// and division by zero in constant expressions, and a driver may drop arithmetic on what it knows to be infinite.
std::string opaque(uint64_t word) { return formatted("{:#x}u ^ group_id.z", word); }

/// wgpu's `!=` is false for NaN.
Expression differs(DType dtype, const Expression& a, const Expression& b) {
  return is_float(dtype) ? prefix("!", infix(a, "==", b)) : infix(a, "!=", b);
}

Expression converted(const Expression& value, DType from, DType to) {
  if (to == DType::boolean) return differs(from, value, literal({from, 0}));
  // wgpu extends an integer by the sign of the type that it becomes, so the width changes first.
  if (from == DType::i32 && to == DType::u64) return {formatted("u64(i64({}))", value.text)};
  if (from == DType::u32 && to == DType::i64) return {formatted("i64(u64({}))", value.text)};
  return {formatted("{}({})", short_name(to), value.text)};
}

std::string_view function_name(Op op) {
  switch (op) {
    case Op::abs:
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::round:
    case Op::sqrt:
    case Op::min:
    case Op::max: return to_string(op);
    case Op::popcount: return "countOneBits";
    case Op::leading_zeros: return "countLeadingZeros";
    case Op::fast_exp2: return "exp2";
    case Op::fast_log2: return "log2";
    default: return {};
  }
}

std::string_view operator_symbol(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::subtract: return "-";
    case Op::multiply: return "*";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::equal: return "==";
    case Op::less: return "<";
    case Op::less_equal: return "<=";
    default: return {};
  }
}

Expression divisor(const ir::Instruction& source, const Expression& value) {
  if (source.op != Op::constant || source.constant().bits != 0) return value;
  return {formatted("{}({})", type_name(source.type), opaque(0))};
}

Expression shift_count(const ir::Instruction& source, const Expression& value) {
  if (source.op == Op::constant) return literal({DType::u32, source.constant().bits % bit_width(source.type.dtype)});
  return source.type.dtype == DType::u32 ? value : Expression{formatted("u32({})", value.text)};
}

}  // namespace

std::string type_name(const ir::Type& type) {
  const std::string_view element = short_name(type.dtype);
  if (type.lanes == 1) return std::string(element);
  return type.lanes <= 4 ? formatted("vec{}<{}>", type.lanes, element)
                         : formatted("array<{}, {}>", element, type.lanes);
}

Expression literal(const Scalar& value) {
  const DType dtype = value.dtype;
  if (dtype == DType::boolean) return {to_string(value)};
  if (dtype == DType::f16) return {formatted("f16({})", literal(value.cast(DType::f32)).text)};
  if (dtype == DType::f32 && needs_bits(value)) return {formatted("bitcast<f32>({})", opaque(value.bits))};
  if (dtype == DType::f64 && needs_bits(value)) {
    return {formatted("bitcast<f64>((u64({}) << 32u) | {:#x}lu)", opaque(value.bits >> 32), value.bits & ~0U)};
  }
  // A minus sign is an operator, and the magnitude of the lowest integer does not fit its type.
  if (is_signed_integer(dtype) && value == Scalar::lowest(dtype)) return prefix("~", literal(Scalar::highest(dtype)));
  if (!is_float(dtype) && !is_signed_integer(dtype) && value.bits > 0xFFFF)
    return {formatted("{:#x}{}", value.bits, literal_suffix(dtype))};
  // The shortest digits of the greatest float32 lie a little beyond it, which a browser refuses.
  const bool is_greatest = dtype == DType::f32 && std::abs(value.to_double()) == std::numeric_limits<float>::max();
  std::string digits = to_string(is_greatest ? value.cast(DType::f64) : value);
  if (is_float(dtype) && digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return {formatted("{}{}", digits, literal_suffix(dtype)), digits.starts_with('-')};
}

Expression spell(const ir::Kernel& kernel, const ir::Instruction& instruction, std::span<const Expression> operands) {
  const Op op = instruction.op;
  const ir::Type& from = kernel[instruction.operands[0]].type;
  const ir::Instruction& last = kernel[instruction.operands.back()];
  const Expression& a = operands[0];
  const Expression& b = operands[operands.size() > 1 ? 1 : 0];
  if (const std::string_view name = function_name(op); !name.empty()) return call(name, operands);
  if (const std::string_view symbol = operator_symbol(op); !symbol.empty()) return infix(a, symbol, b);
  switch (op) {
    case Op::negate: return is_float(from.dtype) ? prefix("-", a) : infix(literal({from.dtype, 0}), "-", a);
    case Op::bit_not: return prefix(from.dtype == DType::boolean ? "!" : "~", a);
    case Op::fast_reciprocal: return infix({"1.0f"}, "/", a);
    case Op::divide: return infix(a, "/", divisor(last, b));
    case Op::remainder: return infix(a, "%", divisor(last, b));
    case Op::bit_xor: return infix(a, from.dtype == DType::boolean ? "!=" : "^", b);
    case Op::shift_left: return infix(a, "<<", shift_count(last, b));
    case Op::shift_right: return infix(a, ">>", shift_count(last, b));
    case Op::not_equal: return differs(from.dtype, a, b);
    case Op::fma: return is_float(from.dtype) ? call("fma", operands) : infix(infix(a, "*", b), "+", operands[2]);
    case Op::select: return {formatted("select({}, {}, {})", operands[2].text, b.text, a.text)};
    case Op::cast: return converted(a, from.dtype, instruction.type.dtype);
    case Op::bitcast: return call(formatted("bitcast<{}>", type_name(instruction.type)), operands);
    case Op::vector: return call(type_name(instruction.type), operands);
    case Op::extract:
      if (from.lanes > 4) return {formatted("{}[{}]", a.operand(), instruction.attribute(0))};
      return {formatted("{}.{}", a.operand(), "xyzw"[instruction.attribute(0)])};
    default: internal_error(formatted("{} was not legalised", op));
  }
}

}  // namespace treadle::codegen::wgsl
