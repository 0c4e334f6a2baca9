#include "codegen/cxx/spelling.h"

#include <cmath>

#include "base/error.h"

namespace treadle::codegen::cxx {
namespace {

using ir::Op;

bool is_held_as_bits(DType dtype) { return is_float(dtype) && bit_width(dtype) < 32; }

std::string bits_name(DType dtype) { return formatted("u{}", bit_width(dtype)); }

Expression convert(std::string_view type, const Expression& value) { return call(type, {&value, 1}); }

std::string_view function_name(Op op, DType dtype) {
  switch (op) {
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::sqrt:
    case Op::leading_zeros:
    case Op::fast_exp2:
    case Op::fast_log2: return to_string(op);
    case Op::round: return "rint";
    case Op::popcount: return "count_ones";
    case Op::min: return "lesser";
    case Op::max: return "greater";
    case Op::abs: return is_float(dtype) ? "fabs" : "";
    case Op::fma: return is_float(dtype) ? "fma" : "";
    default: return {};
  }
}

std::string_view operator_symbol(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::subtract: return "-";
    case Op::multiply: return "*";
    case Op::divide: return "/";
    case Op::remainder: return "%";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return "^";
    case Op::shift_left: return "<<";
    case Op::shift_right: return ">>";
    case Op::equal: return "==";
    case Op::not_equal: return "!=";
    case Op::less: return "<";
    case Op::less_equal: return "<=";
    default: return {};
  }
}

/// The IR's integers wrap, which in C++ only unsigned ones do.
Expression binary(Op op, DType dtype, const Expression& a, const Expression& b) {
  const bool may_wrap = op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::shift_left;
  if (!may_wrap || !is_signed_integer(dtype)) return infix(a, operator_symbol(op), b);
  const std::string bits = bits_name(dtype);
  return convert(short_name(dtype), infix(convert(bits, a), operator_symbol(op), convert(bits, b)));
}

Expression negated(DType dtype, const Expression& a) {
  return is_float(dtype) ? prefix("-", a) : binary(Op::subtract, dtype, {"0"}, a);
}

Expression choice(const Expression& condition, const Expression& a, const Expression& b) {
  return {formatted("{} ? {} : {}", condition.operand(), a.operand(), b.operand()), true};
}

Expression converted(const Expression& value, DType from, DType to) {
  if (from == DType::f16) return convert("float_from_half", value);
  return convert(to == DType::f16 ? "half_from_float" : type_name({to}), value);
}

}  // namespace

std::string type_name(const ir::Type& type) {
  const std::string element = is_held_as_bits(type.dtype) ? bits_name(type.dtype) : std::string(short_name(type.dtype));
  return type.lanes == 1 ? element : formatted("Vector<{}, {}>", element, type.lanes);
}

Expression literal(const Scalar& value) {
  const DType dtype = value.dtype;
  if (dtype == DType::boolean) return {to_string(value)};
  if (!is_float(dtype) || is_held_as_bits(dtype)) {
    const bool is_short = is_signed_integer(dtype) && value.to_integer() >= -0xFFFF && value.to_integer() <= 0xFFFF;
    if (is_short && dtype == DType::i32) return {to_string(value), value.to_integer() < 0};
    return convert(type_name({dtype}), {is_short ? to_string(value) : formatted("{:#x}u", value.bits)});
  }
  if (!std::isfinite(value.to_double()))
    return {formatted("bits_as<{}>({}({:#x}u))", short_name(dtype), bits_name(dtype), value.bits)};
  std::string digits = to_string(value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return {digits + (dtype == DType::f32 ? "f" : ""), digits.starts_with('-')};
}

Expression spell(const ir::Kernel& kernel, const ir::Instruction& instruction, std::span<const Expression> operands) {
  const Op op = instruction.op;
  const DType dtype = kernel[instruction.operands[0]].type.dtype;
  const Expression& a = operands[0];
  const Expression& b = operands[operands.size() > 1 ? 1 : 0];
  if (const std::string_view name = function_name(op, dtype); !name.empty()) return call(name, operands);
  switch (op) {
    case Op::negate: return negated(dtype, a);
    case Op::abs: return is_signed_integer(dtype) ? choice(infix(a, "<", {"0"}), negated(dtype, a), a) : a;
    case Op::bit_not: return prefix(dtype == DType::boolean ? "!" : "~", a);
    case Op::fast_reciprocal: return infix({"1.0f"}, "/", a);
    case Op::fma: return binary(Op::add, dtype, binary(Op::multiply, dtype, a, b), operands[2]);
    case Op::select: return choice(a, b, operands[2]);
    case Op::cast: return converted(a, dtype, instruction.type.dtype);
    case Op::bitcast: {
      const bool has_bool = dtype == DType::boolean || instruction.type.dtype == DType::boolean;
      const std::string type = type_name(instruction.type);
      return convert(has_bool ? type : formatted("bits_as<{}>", type), a);
    }
    case Op::vector: return call(formatted("vector_of<{}>", type_name({dtype})), operands);
    case Op::extract: return {formatted("{}.at[{}]", a.operand(), instruction.attribute(0))};
    default: break;
  }
  if (operator_symbol(op).empty()) internal_error(formatted("{} was not legalised", op));
  if (dtype == DType::boolean) return convert("bool", binary(op, dtype, a, b));
  // Dividing the lowest integer by -1 overflows.
  const ir::Instruction& divisor = kernel[instruction.operands[1]];
  if (op == Op::divide && is_signed_integer(dtype) &&
      (divisor.op != Op::constant || divisor.constant().to_integer() == -1))
    return choice(infix(b, "==", {"-1"}), negated(dtype, a), infix(a, "/", b));
  return binary(op, dtype, a, b);
}

}  // namespace treadle::codegen::cxx
