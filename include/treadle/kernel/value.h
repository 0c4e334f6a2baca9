#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <variant>

#include "treadle/dtype.h"
#include "treadle/symbolic.h"

namespace treadle::ir {
class Assembler;
using Id = int32_t;
}  // namespace treadle::ir

namespace treadle::kernel {

/// Addresses, loop counts and bounds are symbolic, so that the compiler can reason about them.
using Index = sym::Expr;
using Condition = sym::Condition;

/// A value in a kernel that is being traced. Operating on it adds to the kernel.
///
/// Numbers, indices and conditions convert to values, and take the type of the value that they meet. Two traced values
/// must have one type, once narrow ones have widened: f16 and bf16 to f32, 8- and 16-bit integers to 32 bits.
class TREADLE_API Value {
 public:
  Value() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number)
      : literal_(static_cast<std::conditional_t<std::is_floating_point_v<Number>, double, int64_t>>(number)) {}
  Value(const Index& index) : literal_(index) {}
  Value(const Condition& condition) : literal_(condition) {}
  Value(ir::Assembler& assembler, ir::Id id) : assembler_(&assembler), id_(id) {}

  DType dtype() const;
  /// The elements of a vector, or those of a fragment that one lane holds; 1 for a scalar.
  int lanes() const;
  Value operator[](int element) const;

  /// For the compiler: null until a literal has met a traced value.
  ir::Assembler* assembler() const { return assembler_; }
  ir::Id id() const { return id_; }
  /// For the compiler: this value in `assembler`, converted to `dtype`.
  Value in(ir::Assembler& assembler, DType dtype) const;

 private:
  ir::Assembler* assembler_ = nullptr;
  ir::Id id_ = -1;
  std::variant<int64_t, double, Index, Condition> literal_;
};

TREADLE_API Value operator+(const Value& a, const Value& b);
TREADLE_API Value operator-(const Value& a, const Value& b);
TREADLE_API Value operator*(const Value& a, const Value& b);
/// Integers round towards zero, as in C++.
TREADLE_API Value operator/(const Value& a, const Value& b);
TREADLE_API Value operator%(const Value& a, const Value& b);
TREADLE_API Value operator-(const Value& a);

/// On booleans these are the logical operations.
TREADLE_API Value operator&(const Value& a, const Value& b);
TREADLE_API Value operator|(const Value& a, const Value& b);
TREADLE_API Value operator^(const Value& a, const Value& b);
TREADLE_API Value operator~(const Value& a);
TREADLE_API Value operator<<(const Value& a, const Value& b);
TREADLE_API Value operator>>(const Value& a, const Value& b);

TREADLE_API Value equal(const Value& a, const Value& b);
TREADLE_API Value not_equal(const Value& a, const Value& b);
TREADLE_API Value operator<(const Value& a, const Value& b);
TREADLE_API Value operator<=(const Value& a, const Value& b);
inline Value operator>(const Value& a, const Value& b) { return b < a; }
inline Value operator>=(const Value& a, const Value& b) { return b <= a; }
TREADLE_API Value select(const Value& condition, const Value& if_true, const Value& if_false);

/// These give NaN if either operand is NaN.
TREADLE_API Value min(const Value& a, const Value& b);
TREADLE_API Value max(const Value& a, const Value& b);
inline Value clamp(const Value& a, const Value& lowest, const Value& highest) { return min(max(a, lowest), highest); }

/// a * b + c. Nothing else is ever fused.
TREADLE_API Value fma(const Value& a, const Value& b, const Value& c);
TREADLE_API Value multiply_high(const Value& a, const Value& b);
TREADLE_API Value popcount(const Value& a);
TREADLE_API Value leading_zeros(const Value& a);
TREADLE_API Value abs(const Value& a);
TREADLE_API Value floor(const Value& a);
TREADLE_API Value ceil(const Value& a);
TREADLE_API Value trunc(const Value& a);
/// Ties go to even.
TREADLE_API Value round(const Value& a);
TREADLE_API Value is_nan(const Value& a);
TREADLE_API Value sqrt(const Value& a);
TREADLE_API Value exp(const Value& a);
TREADLE_API Value log(const Value& a);
TREADLE_API Value sin(const Value& a);
TREADLE_API Value cos(const Value& a);
TREADLE_API Value tanh(const Value& a);
TREADLE_API Value erf(const Value& a);
TREADLE_API Value pow(const Value& base, const Value& exponent);

/// The hardware's approximations, for float32.
TREADLE_API Value fast_exp2(const Value& a);
TREADLE_API Value fast_log2(const Value& a);
TREADLE_API Value fast_reciprocal(const Value& a);

TREADLE_API Value cast(const Value& a, DType dtype);
TREADLE_API Value bitcast(const Value& a, DType dtype);
/// `a` in the type that arithmetic on it is done in.
TREADLE_API Value widen(const Value& a);
TREADLE_API Value make_vector(std::span<const Value> elements);

/// The value that another lane of the subgroup holds. Every lane must take part.
TREADLE_API Value shuffle(const Value& a, const Index& lane);
TREADLE_API Value shuffle_xor(const Value& a, int mask);

}  // namespace treadle::kernel
