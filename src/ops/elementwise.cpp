#include "ops/elementwise.h"

#include "base/error.h"
#include "graph/primitives/elementwise.h"
#include "ops/create.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

using ir::Op;

struct Domain {
  std::string_view name;
  bool (*contains)(DType);
};

constexpr Domain floats{"floats", is_float};
constexpr Domain integers{"integers", is_integer};
constexpr Domain numbers{"numbers", [](DType dtype) { return is_float(dtype) || is_integer(dtype); }};
constexpr Domain bits{"integers or booleans", [](DType dtype) { return is_integer(dtype) || dtype == DType::boolean; }};
constexpr Domain any{"numbers or booleans",
                     [](DType dtype) { return numbers.contains(dtype) || dtype == DType::boolean; }};

Value broadcast_and_apply(Op op, DType result, std::vector<Value> operands) {
  Shape shape;
  for (const Value& operand : operands) shape = broadcast_shapes(shape, operand.shape());
  for (Value& operand : operands) operand = broadcast_to(operand, shape);
  return apply_primitive(graph::Elementwise(op), std::move(operands), {result, shape});
}

Value arithmetic(Op op, const Domain& domain, std::vector<Value> operands) {
  const DType dtype = operands.front().dtype();
  require(operands.back().dtype() == dtype, "{} needs operands of one type, got {} and {}", op, dtype,
          operands.back().dtype());
  require(domain.contains(dtype), "{} takes {}, got {}", op, domain.name, dtype);
  return broadcast_and_apply(op, is_comparison(op) || op == Op::is_nan ? DType::boolean : dtype, std::move(operands));
}

Value binary(Op op, const Domain& domain, const Operand& a, const Operand& b) {
  return arithmetic(op, domain, {a.beside(b), b.beside(a)});
}

}  // namespace

Value Operand::beside(const Operand& other) const {
  return value_ ? value_ : scalar(other.value_ ? other.value_.dtype() : DType::f32, number_);
}

Value operator-(const Value& x) { return arithmetic(Op::negate, numbers, {x}); }
Value abs(const Value& x) { return arithmetic(Op::abs, numbers, {x}); }
Value operator~(const Value& x) { return arithmetic(Op::bit_not, bits, {x}); }
Value floor(const Value& x) { return arithmetic(Op::floor, floats, {x}); }
Value ceil(const Value& x) { return arithmetic(Op::ceil, floats, {x}); }
Value trunc(const Value& x) { return arithmetic(Op::trunc, floats, {x}); }
Value round(const Value& x) { return arithmetic(Op::round, floats, {x}); }
Value sqrt(const Value& x) { return arithmetic(Op::sqrt, floats, {x}); }
Value is_nan(const Value& x) { return arithmetic(Op::is_nan, floats, {x}); }
Value exp(const Value& x) { return arithmetic(Op::exp, floats, {x}); }
Value log(const Value& x) { return arithmetic(Op::log, floats, {x}); }
Value sin(const Value& x) { return arithmetic(Op::sin, floats, {x}); }
Value cos(const Value& x) { return arithmetic(Op::cos, floats, {x}); }
Value tanh(const Value& x) { return arithmetic(Op::tanh, floats, {x}); }
Value erf(const Value& x) { return arithmetic(Op::erf, floats, {x}); }

Value operator+(const Operand& a, const Operand& b) { return binary(Op::add, numbers, a, b); }
Value operator-(const Operand& a, const Operand& b) { return binary(Op::subtract, numbers, a, b); }
Value operator*(const Operand& a, const Operand& b) { return binary(Op::multiply, numbers, a, b); }
Value operator/(const Operand& a, const Operand& b) { return binary(Op::divide, numbers, a, b); }
Value operator%(const Operand& a, const Operand& b) { return binary(Op::remainder, integers, a, b); }
Value minimum(const Operand& a, const Operand& b) { return binary(Op::min, numbers, a, b); }
Value maximum(const Operand& a, const Operand& b) { return binary(Op::max, numbers, a, b); }
Value pow(const Operand& a, const Operand& b) { return binary(Op::pow, floats, a, b); }
Value operator&(const Operand& a, const Operand& b) { return binary(Op::bit_and, bits, a, b); }
Value operator|(const Operand& a, const Operand& b) { return binary(Op::bit_or, bits, a, b); }
Value operator^(const Operand& a, const Operand& b) { return binary(Op::bit_xor, bits, a, b); }
Value operator<<(const Operand& a, const Operand& b) { return binary(Op::shift_left, integers, a, b); }
Value operator>>(const Operand& a, const Operand& b) { return binary(Op::shift_right, integers, a, b); }
Value equal(const Operand& a, const Operand& b) { return binary(Op::equal, any, a, b); }
Value not_equal(const Operand& a, const Operand& b) { return binary(Op::not_equal, any, a, b); }
Value operator<(const Operand& a, const Operand& b) { return binary(Op::less, numbers, a, b); }
Value operator<=(const Operand& a, const Operand& b) { return binary(Op::less_equal, numbers, a, b); }

Value where(const Value& condition, const Operand& if_true, const Operand& if_false) {
  const Value a = if_true.beside(if_false);
  const Value b = if_false.beside(if_true);
  require(condition.dtype() == DType::boolean, "the condition must be bool, got {}", condition.dtype());
  require(a.dtype() == b.dtype(), "where needs choices of one type, got {} and {}", a.dtype(), b.dtype());
  return broadcast_and_apply(Op::select, a.dtype(), {condition, a, b});
}

Value cast(const Value& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  require<Unsupported>(any.contains(x.dtype()) && any.contains(dtype), "cannot cast {} to {}", x.dtype(), dtype);
  return broadcast_and_apply(Op::cast, dtype, {x});
}

Value bitcast(const Value& x, DType dtype) {
  require(bit_width(x.dtype()) == bit_width(dtype), "cannot read {} as {}, since their widths differ", x.dtype(),
          dtype);
  return x.dtype() == dtype ? x : broadcast_and_apply(Op::bitcast, dtype, {x});
}

}  // namespace treadle::ops
