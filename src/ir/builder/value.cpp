#include "treadle/kernel/value.h"

#include "base/error.h"
#include "ir/assembler.h"

namespace treadle::kernel {
namespace {

using ir::Op;

ir::Assembler& assembler_of(const Value& value) {
  require(value.assembler() != nullptr,
          "a kernel operation needs a traced value; give the number a type with Builder::value");
  return *value.assembler();
}

const Value& first_traced(std::initializer_list<Value> values) {
  for (const Value& value : values) {
    if (value.assembler() != nullptr) return value;
  }
  return *values.begin();
}

Value arithmetic(Op op, std::initializer_list<Value> operands) {
  ir::Assembler& out = assembler_of(first_traced(operands));
  const DType dtype = compute_type(first_traced(operands).dtype());
  ir::Instruction instruction{op, {is_comparison(op) || op == Op::is_nan ? DType::boolean : dtype}};
  for (const Value& operand : operands) {
    require(operand.assembler() == nullptr || compute_type(operand.dtype()) == dtype,
            "{} needs operands of one type, got {} and {}", op, dtype, operand.dtype());
    instruction.operands.push_back(operand.in(out, dtype).id());
  }
  return {out, out.add(std::move(instruction))};
}

}  // namespace

DType Value::dtype() const {
  if (assembler_ != nullptr) return (*assembler_)[id_].type.dtype;
  if (std::holds_alternative<Condition>(literal_)) return DType::boolean;
  return std::holds_alternative<double>(literal_) ? DType::f32 : DType::i32;
}

int Value::lanes() const { return assembler_ != nullptr ? (*assembler_)[id_].type.lanes : 1; }

Value Value::operator[](int element) const {
  require(element >= 0 && element < lanes(), "a value of {} elements has no element {}", lanes(), element);
  ir::Assembler& out = assembler_of(*this);
  return {out, out.add({Op::extract, {dtype()}, {id_}, {element}})};
}

Value Value::in(ir::Assembler& assembler, DType dtype) const {
  if (assembler_ != nullptr) {
    require(assembler_ == &assembler, "a value from one kernel was used in another");
    return cast(*this, dtype);
  }
  if (const auto* integer = std::get_if<int64_t>(&literal_))
    return {assembler, assembler.constant(Scalar::from_integer(dtype, *integer))};
  if (const auto* real = std::get_if<double>(&literal_))
    return {assembler, assembler.constant(Scalar::from_double(dtype, *real))};
  if (const auto* condition = std::get_if<Condition>(&literal_))
    return cast({assembler, assembler.condition(*condition)}, dtype);
  const Index& index = std::get<Index>(literal_);
  if (index.constant()) return Value(*index.constant()).in(assembler, dtype);
  const DType exact = dtype == DType::i64 ? dtype : assembler.kernel().index_type;
  return cast({assembler, assembler.add({.op = Op::index, .type = {exact}, .expr = index})}, dtype);
}

Value operator+(const Value& a, const Value& b) { return arithmetic(Op::add, {a, b}); }
Value operator-(const Value& a, const Value& b) { return arithmetic(Op::subtract, {a, b}); }
Value operator*(const Value& a, const Value& b) { return arithmetic(Op::multiply, {a, b}); }
Value operator/(const Value& a, const Value& b) { return arithmetic(Op::divide, {a, b}); }
Value operator%(const Value& a, const Value& b) { return arithmetic(Op::remainder, {a, b}); }
Value operator-(const Value& a) { return arithmetic(Op::negate, {a}); }
Value operator&(const Value& a, const Value& b) { return arithmetic(Op::bit_and, {a, b}); }
Value operator|(const Value& a, const Value& b) { return arithmetic(Op::bit_or, {a, b}); }
Value operator^(const Value& a, const Value& b) { return arithmetic(Op::bit_xor, {a, b}); }
Value operator~(const Value& a) { return arithmetic(Op::bit_not, {a}); }
Value operator<<(const Value& a, const Value& b) { return arithmetic(Op::shift_left, {a, b}); }
Value operator>>(const Value& a, const Value& b) { return arithmetic(Op::shift_right, {a, b}); }
Value equal(const Value& a, const Value& b) { return arithmetic(Op::equal, {a, b}); }
Value not_equal(const Value& a, const Value& b) { return arithmetic(Op::not_equal, {a, b}); }
Value operator<(const Value& a, const Value& b) { return arithmetic(Op::less, {a, b}); }
Value operator<=(const Value& a, const Value& b) { return arithmetic(Op::less_equal, {a, b}); }
Value min(const Value& a, const Value& b) { return arithmetic(Op::min, {a, b}); }
Value max(const Value& a, const Value& b) { return arithmetic(Op::max, {a, b}); }
Value fma(const Value& a, const Value& b, const Value& c) { return arithmetic(Op::fma, {a, b, c}); }
Value multiply_high(const Value& a, const Value& b) { return arithmetic(Op::multiply_high, {a, b}); }
Value popcount(const Value& a) { return arithmetic(Op::popcount, {a}); }
Value leading_zeros(const Value& a) { return arithmetic(Op::leading_zeros, {a}); }
Value abs(const Value& a) { return arithmetic(Op::abs, {a}); }
Value floor(const Value& a) { return arithmetic(Op::floor, {a}); }
Value ceil(const Value& a) { return arithmetic(Op::ceil, {a}); }
Value trunc(const Value& a) { return arithmetic(Op::trunc, {a}); }
Value round(const Value& a) { return arithmetic(Op::round, {a}); }
Value is_nan(const Value& a) { return arithmetic(Op::is_nan, {a}); }
Value sqrt(const Value& a) { return arithmetic(Op::sqrt, {a}); }
Value exp(const Value& a) { return arithmetic(Op::exp, {a}); }
Value log(const Value& a) { return arithmetic(Op::log, {a}); }
Value sin(const Value& a) { return arithmetic(Op::sin, {a}); }
Value cos(const Value& a) { return arithmetic(Op::cos, {a}); }
Value tanh(const Value& a) { return arithmetic(Op::tanh, {a}); }
Value erf(const Value& a) { return arithmetic(Op::erf, {a}); }
Value pow(const Value& base, const Value& exponent) { return arithmetic(Op::pow, {base, exponent}); }
Value fast_exp2(const Value& a) { return arithmetic(Op::fast_exp2, {a}); }
Value fast_log2(const Value& a) { return arithmetic(Op::fast_log2, {a}); }
Value fast_reciprocal(const Value& a) { return arithmetic(Op::fast_reciprocal, {a}); }

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  ir::Assembler& out = assembler_of(first_traced({condition, if_true, if_false}));
  DType dtype = first_traced({if_true, if_false}).dtype();
  if (if_true.assembler() != nullptr && if_false.assembler() != nullptr && if_false.dtype() != dtype) {
    dtype = compute_type(dtype);
    require(compute_type(if_false.dtype()) == dtype, "select needs operands of one type, got {} and {}",
            if_true.dtype(), if_false.dtype());
  }
  return {
      out,
      out.add({Op::select,
               {dtype},
               {condition.in(out, DType::boolean).id(), if_true.in(out, dtype).id(), if_false.in(out, dtype).id()}})};
}

Value cast(const Value& a, DType dtype) {
  ir::Assembler& out = assembler_of(a);
  if (a.dtype() == dtype) return a;
  // Narrow types convert only to and from their compute types, which leaves emitters few pairs to know.
  const DType source = compute_type(a.dtype());
  const DType target = compute_type(dtype);
  ir::Id id = a.id();
  for (const DType step : {source, target, dtype}) id = out.add({Op::cast, {step}, {id}});
  return {out, id};
}

Value bitcast(const Value& a, DType dtype) {
  ir::Assembler& out = assembler_of(a);
  return {out, out.add({Op::bitcast, {dtype}, {a.id()}})};
}

Value widen(const Value& a) { return cast(a, compute_type(a.dtype())); }

Value make_vector(std::span<const Value> elements) {
  require(!elements.empty(), "a vector needs elements");
  ir::Assembler& out = assembler_of(elements[0]);
  ir::Instruction vector{Op::vector, ir::Type::vector(elements[0].dtype(), static_cast<int>(elements.size()))};
  for (const Value& element : elements) vector.operands.push_back(element.in(out, vector.type.dtype).id());
  return {out, out.add(std::move(vector))};
}

Value shuffle(const Value& a, const Index& lane) {
  const Value wide = widen(a);
  ir::Assembler& out = *wide.assembler();
  return {out, out.add({Op::shuffle, {wide.dtype()}, {wide.id(), Value(lane).in(out, DType::i32).id()}})};
}

Value shuffle_xor(const Value& a, int mask) {
  const Value wide = widen(a);
  ir::Assembler& out = *wide.assembler();
  return {out, out.add({Op::shuffle_xor, {wide.dtype()}, {wide.id()}, {mask}})};
}

}  // namespace treadle::kernel
