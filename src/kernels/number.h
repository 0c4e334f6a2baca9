#pragma once

#include "kernels/operand.h"

// Arithmetic for kernels that serve real and complex numbers alike. Real ones pay nothing for it.
namespace treadle::kernels {

/// The operands of an operation are all real or all complex.
struct Number {
  Value real;
  std::optional<Value> imaginary;
};

Number operator+(const Number& a, const Number& b);
Number operator-(const Number& a, const Number& b);
Number operator-(const Number& a);
Number operator*(const Number& a, const Number& b);
Number operator*(const Number& a, const Value& scale);
/// Nothing on the way overflows or underflows.
Number operator/(const Number& a, const Number& b);
Number operator/(const Number& a, const Value& divisor);
/// a * b + c.
Number multiply_add(const Number& a, const Number& b, const Number& c);
Number conjugate(const Number& a);
Number choose(const Value& condition, const Number& if_true, const Number& if_false);
Number map_parts(const Number& a, FunctionRef<Value(const Value&)> function);

/// The square root of a^2 + b^2, without overflow or underflow.
Value hypotenuse(const Value& a, const Value& b);
Value magnitude(const Number& a);
Value squared_magnitude(const Number& a);
/// |real| + |imaginary|, which LAPACK chooses pivots by.
Value taxicab_size(const Number& a);

struct NumberType {
  DType dtype = DType::f32;  ///< Of a part.
  bool is_complex = false;

  int parts() const { return is_complex ? 2 : 1; }
  int64_t bytes(int64_t count) const { return byte_size(dtype, count * parts()); }
  double epsilon() const;
  double smallest_normal() const;

  /// A real value, index or condition as a number of this type.
  Number of(const Builder& k, const Value& real) const;
  /// In memory, the parts are interleaved, and `index` counts whole numbers.
  Number load(const Buffer& buffer, const Index& index, const Condition& guard = true) const;
  void store(const Buffer& buffer, const Index& index, const Number& value, const Condition& guard = true) const;
};

class NumberVariable {
 public:
  NumberVariable(const Builder& k, const Number& initial);

  Number get() const;
  void set(const Number& value) const;

 private:
  Variable real_;
  std::optional<Variable> imaginary_;
};

struct NumberInput {
  Input real;
  std::optional<Input> imaginary;

  const Shape& shape() const { return real.shape; }
  NumberType type() const { return {compute_type(real.dtype), imaginary.has_value()}; }
  Number load(const Builder& k, const Coordinates& at, const Condition& guard = true) const;
};

struct NumberOutput {
  Output parts;  ///< Complex numbers have a further axis of 2.
  bool is_complex = false;

  Shape shape() const { return {parts.shape.begin(), parts.shape.end() - (is_complex ? 1 : 0)}; }
  bool is_wanted() const { return parts.wanted; }
  void store(const Builder& k, Coordinates at, const Number& value, const Condition& guard = true) const;
};

}  // namespace treadle::kernels
