#include "kernels/number.h"

#include <cfloat>

namespace treadle::kernels {

Number map_parts(const Number& a, FunctionRef<Value(const Value&)> function) {
  return {function(a.real), a.imaginary ? std::optional(function(*a.imaginary)) : std::nullopt};
}

Number operator+(const Number& a, const Number& b) {
  return {a.real + b.real, a.imaginary ? std::optional(*a.imaginary + *b.imaginary) : std::nullopt};
}

Number operator-(const Number& a, const Number& b) {
  return {a.real - b.real, a.imaginary ? std::optional(*a.imaginary - *b.imaginary) : std::nullopt};
}

Number operator-(const Number& a) {
  return map_parts(a, [](const Value& part) { return -part; });
}

Number operator*(const Number& a, const Number& b) {
  if (!a.imaginary) return {a.real * b.real};
  return {fma(a.real, b.real, -(*a.imaginary * *b.imaginary)), fma(a.real, *b.imaginary, *a.imaginary * b.real)};
}

Number operator*(const Number& a, const Value& scale) {
  return map_parts(a, [&](const Value& part) { return part * scale; });
}

Number operator/(const Number& a, const Number& b) {
  if (!a.imaginary) return {a.real / b.real};
  const Value scale = max(abs(b.real), abs(*b.imaginary));
  const Number direction = b / scale;
  return a * conjugate(direction) / (squared_magnitude(direction) * scale);
}

Number operator/(const Number& a, const Value& divisor) {
  return map_parts(a, [&](const Value& part) { return part / divisor; });
}

Number multiply_add(const Number& a, const Number& b, const Number& c) {
  if (!a.imaginary) return {fma(a.real, b.real, c.real)};
  return {fma(-*a.imaginary, *b.imaginary, fma(a.real, b.real, c.real)),
          fma(*a.imaginary, b.real, fma(a.real, *b.imaginary, *c.imaginary))};
}

Number conjugate(const Number& a) { return a.imaginary ? Number{a.real, -*a.imaginary} : a; }

Number choose(const Value& condition, const Number& if_true, const Number& if_false) {
  if (!if_true.imaginary) return {select(condition, if_true.real, if_false.real)};
  return {select(condition, if_true.real, if_false.real), select(condition, *if_true.imaginary, *if_false.imaginary)};
}

Value hypotenuse(const Value& a, const Value& b) {
  const Value larger = max(abs(a), abs(b));
  // The `min` also keeps a driver from squaring before it divides.
  const Value ratio = min(min(abs(a), abs(b)) / select(equal(larger, 0), 1, larger), 1);
  return larger * sqrt(fma(ratio, ratio, 1));
}

Value magnitude(const Number& a) { return a.imaginary ? hypotenuse(a.real, *a.imaginary) : abs(a.real); }

Value squared_magnitude(const Number& a) {
  return a.imaginary ? fma(a.real, a.real, *a.imaginary * *a.imaginary) : a.real * a.real;
}

Value taxicab_size(const Number& a) { return a.imaginary ? abs(a.real) + abs(*a.imaginary) : abs(a.real); }

double NumberType::epsilon() const { return dtype == DType::f64 ? DBL_EPSILON : FLT_EPSILON; }
double NumberType::smallest_normal() const { return dtype == DType::f64 ? DBL_MIN : FLT_MIN; }

Number NumberType::of(const Builder& k, const Value& real) const {
  return {k.value(dtype, real), is_complex ? std::optional(k.value(dtype, 0)) : std::nullopt};
}

Number NumberType::load(const Buffer& buffer, const Index& index, const Condition& guard) const {
  if (!is_complex) return {buffer.load(index, guard)};
  return {buffer.load(index * 2, guard), buffer.load(index * 2 + 1, guard)};
}

void NumberType::store(const Buffer& buffer, const Index& index, const Number& value, const Condition& guard) const {
  buffer.store(index * parts(), value.real, guard);
  if (is_complex) buffer.store(index * 2 + 1, *value.imaginary, guard);
}

NumberVariable::NumberVariable(const Builder& k, const Number& initial) : real_(k.variable(initial.real)) {
  if (initial.imaginary) imaginary_ = k.variable(*initial.imaginary);
}

Number NumberVariable::get() const {
  return {real_.get(), imaginary_ ? std::optional(imaginary_->get()) : std::nullopt};
}

void NumberVariable::set(const Number& value) const {
  real_.set(value.real);
  if (imaginary_) imaginary_->set(*value.imaginary);
}

Number NumberInput::load(const Builder& k, const Coordinates& at, const Condition& guard) const {
  return {real.load(k, at, guard), imaginary ? std::optional(imaginary->load(k, at, guard)) : std::nullopt};
}

void NumberOutput::store(const Builder& k, Coordinates at, const Number& value, const Condition& guard) const {
  if (!is_complex) return parts.store(k, at, value.real, guard);
  at.emplace_back(0);
  parts.store(k, at, value.real, guard);
  at.back() = 1;
  parts.store(k, at, *value.imaginary, guard);
}

}  // namespace treadle::kernels
