#pragma once

#include <type_traits>

#include "ops/value.h"

// Operands broadcast, and must have one type. Each operation means what it does in ir/op.h.
namespace treadle::ops {

/// A tensor, or a number that takes the type of the tensor that it meets.
class Operand {
 public:
  Operand(Value value) : value_(std::move(value)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number number) : number_(static_cast<double>(number)) {}

  /// This as a tensor, to be combined with `other`.
  Value beside(const Operand& other) const;

 private:
  Value value_;
  double number_ = 0;
};

Value operator-(const Value& x);
Value abs(const Value& x);
Value operator~(const Value& x);
Value floor(const Value& x);
Value ceil(const Value& x);
Value trunc(const Value& x);
Value round(const Value& x);
Value sqrt(const Value& x);
Value is_nan(const Value& x);
Value exp(const Value& x);
Value log(const Value& x);
Value sin(const Value& x);
Value cos(const Value& x);
Value tanh(const Value& x);
Value erf(const Value& x);

Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);
Value operator%(const Operand& a, const Operand& b);
Value minimum(const Operand& a, const Operand& b);
Value maximum(const Operand& a, const Operand& b);
Value pow(const Operand& a, const Operand& b);
Value operator&(const Operand& a, const Operand& b);
Value operator|(const Operand& a, const Operand& b);
Value operator^(const Operand& a, const Operand& b);
Value operator<<(const Operand& a, const Operand& b);
Value operator>>(const Operand& a, const Operand& b);
Value equal(const Operand& a, const Operand& b);
Value not_equal(const Operand& a, const Operand& b);
Value operator<(const Operand& a, const Operand& b);
Value operator<=(const Operand& a, const Operand& b);
inline Value operator>(const Operand& a, const Operand& b) { return b < a; }
inline Value operator>=(const Operand& a, const Operand& b) { return b <= a; }

Value where(const Value& condition, const Operand& if_true, const Operand& if_false);
Value cast(const Value& x, DType dtype);
Value bitcast(const Value& x, DType dtype);
/// `x` in the type that arithmetic on it is done in.
inline Value widen(const Value& x) { return cast(x, compute_type(x.dtype())); }

}  // namespace treadle::ops
