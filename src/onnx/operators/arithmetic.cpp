#include "graph/known.h"
#include "onnx/operators/common.h"
#include "onnx/operators/text.h"
#include "ops/math.h"

namespace treadle::onnx {
namespace {

using Binary = Value (*)(const Operand&, const Operand&);

/// Before opset 7, the second operand lines up with the first from `axis` on.
Value second_operand(const Call& call) {
  Value b = call.input(1);
  if (call.opset() >= 7 || !call.has_attribute("axis")) return b;
  const int rank = call.input(0).rank();
  Shape shape = b.shape();
  shape.resize(std::max(b.rank(), rank - normalize_axis(call.integer("axis"), rank)), 1);
  return reshape(b, shape);
}

void add_unary(Registry& registry, std::string name, Value (*function)(const Value&)) {
  registry.add(std::move(name), Operator{[function](Call& call) { return Results{function(call.input(0))}; }});
}

void add_binary(Registry& registry, std::string name, Binary function) {
  registry.add(std::move(name),
               Operator{[function](Call& call) { return Results{function(call.input(0), second_operand(call))}; }});
}

Value fold(const std::vector<Value>& operands, Binary function) {
  Value result = operands[0];
  for (const Value& operand : std::span(operands).subspan(1)) result = function(result, operand);
  return result;
}

Value equality(Call& call) {
  if (type_of(call, 0) == DType::string) return equal_strings(call);
  return call.datum(0).coded || call.datum(1).coded ? equal(decoded(call, 0), decoded(call, 1))
                                                    : equal(call.input(0), second_operand(call));
}

Results choose_elements(Call& call) {
  require(call.input_count() == 3, "it takes 3 inputs, got {}", call.input_count());
  return {select_elements(call, 1, [&](const std::vector<Value>& x) { return where(call.input(0), x[0], x[1]); })};
}

Value power(Call& call) {
  const Value base = call.input(0);
  const Value exponent = second_operand(call);
  if (is_integer(base.dtype()) && is_integer(exponent.dtype())) return integer_pow(base, exponent);
  if (is_integer(base.dtype()))
    return cast(pow(cast(base, compute_type(exponent.dtype())), widen(exponent)), base.dtype());
  // Norms are written with these, and the general power is long.
  const auto known =
      exponent.size() == 1 && exponent.rank() <= base.rank() ? graph::known_elements(exponent) : std::nullopt;
  if (known && known->front().constant()) {
    const double value = graph::from_known(exponent.dtype(), *known->front().constant()).to_double();
    if (value == 2) return base * base;
    if (value == 3) return base * base * base;
  }
  return cast(pow(widen(base), cast(exponent, compute_type(base.dtype()))), base.dtype());
}

Value modulo(Call& call) {
  const Value a = call.input(0);
  if (!is_float(a.dtype())) return call.flag("fmod") ? a % call.input(1) : floor_mod(a, call.input(1));
  require(call.flag("fmod"), "floats need fmod=1");
  return fmod(a, call.input(1));
}

Value bit_shift(Call& call) {
  const Value x = call.input(0);
  const Value count = call.input(1);
  const bool is_left = call.choice("direction", {"LEFT", "RIGHT"}) == 0;
  const int last_bit = bit_width(x.dtype()) - 1;
  return where(count > last_bit, 0, is_left ? x << (count & last_bit) : x >> (count & last_bit));
}

Value detect_infinity(Call& call) {
  const Value x = call.input(0);
  const Value wanted = where(x > 0, scalar(DType::boolean, call.flag("detect_positive", true)),
                             scalar(DType::boolean, call.flag("detect_negative", true)));
  return is_inf(x) & wanted;
}

Value clip(Call& call) {
  Value x = call.input(0);
  if (call.has_attribute("min")) x = maximum(x, call.real("min"));
  if (call.has(1)) x = maximum(x, as_scalar(call.input(1)));
  if (call.has_attribute("max")) x = minimum(x, call.real("max"));
  if (call.has(2)) x = minimum(x, as_scalar(call.input(2)));
  return x;
}

}  // namespace

void add_arithmetic(Registry& registry) {
  using Unary = std::pair<const char*, Value (*)(const Value&)>;
  for (const auto& [name, function] : std::initializer_list<Unary>{
           {"Abs", abs}, {"Acos", acos}, {"Acosh", acosh}, {"Asin", asin}, {"Asinh", asinh}, {"Atan", atan}, {"Atanh", atanh},
           {"BitwiseNot", ops::operator~}, {"Ceil", ceil}, {"Cos", cos}, {"Cosh", cosh}, {"Erf", erf}, {"Exp", exp}, {"Floor", floor},
           {"IsNaN", is_nan}, {"Log", log}, {"Neg", ops::operator-}, {"Not", ops::operator~}, {"Round", round}, {"Sign", sign},
           {"Sin", sin}, {"Sinh", sinh}, {"Sqrt", sqrt}, {"Tan", tan}, {"Tanh", tanh}}) {
    add_unary(registry, name, function);
  }
  for (const auto& [name, function] : std::initializer_list<std::pair<const char*, Binary>>{
           {"Add", ops::operator+}, {"And", ops::operator&}, {"BitwiseAnd", ops::operator&}, {"BitwiseOr", ops::operator|},
           {"BitwiseXor", ops::operator^}, {"Div", ops::operator/}, {"Greater", ops::operator> },
           {"GreaterOrEqual", ops::operator>=}, {"Less", ops::operator<}, {"LessOrEqual", ops::operator<=}, {"Mul", ops::operator*},
           {"Or", ops::operator|}, {"Sub", ops::operator-}, {"Xor", ops::operator^}}) {
    add_binary(registry, name, function);
  }
  registry.add("BitShift", bit_shift);
  registry.add("Clip", clip);
  registry.add("Equal", equality, Codes::read);
  registry.add("IsInf", detect_infinity);
  registry.add("Max", [](Call& call) { return fold(call.inputs(), maximum); });
  registry.add("Mean", [](Call& call) { return fold(call.inputs(), ops::operator+) / call.input_count(); });
  registry.add("Min", [](Call& call) { return fold(call.inputs(), minimum); });
  registry.add("Mod", modulo);
  registry.add("Pow", power);
  registry.add("Reciprocal", [](Call& call) { return 1 / call.input(0); });
  registry.add("Sum", [](Call& call) { return fold(call.inputs(), ops::operator+); });
  registry.add("Where", choose_elements, Codes::read);
}

}  // namespace treadle::onnx
