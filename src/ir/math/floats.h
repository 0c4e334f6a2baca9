#pragma once

#include <limits>

#include "ir/math/coefficients.h"
#include "treadle/kernel/value.h"

namespace treadle::ir::math {

using kernel::Value;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The layout of f32 or f64.
struct Format {
  DType real;
  DType word;
  DType signed_word;
  int width;
  int fraction_bits;
  int bias;
  const Coefficients& coefficients;

  static Format of(const Value& x);

  bool is_single() const { return real == DType::f32; }
  /// Two values with this many significant bits have an exact product.
  int half_precision() const { return (fraction_bits + 1) / 2; }
  int64_t fraction_mask() const { return (int64_t{1} << fraction_bits) - 1; }
};

/// A sum that holds more precision than one value can. `high` has at most `half_precision` bits.
struct Split {
  Value high;
  Value low;
};

/// A sum like `Split`, whose `high` may use every bit.
struct Product {
  Value high;
  Value low;
};

Value constant_like(const Value& like, double number);
Value polynomial(const Value& x, const std::vector<double>& coefficients);

/// `x`, cut off after `count` significant bits.
Value leading_bits(const Value& x, int count);
Split split(const Value& x);
/// a + b + c, where each is far smaller than the one before, or that one is zero.
Split split_sum(const Value& a, const Value& b, const Value& c);
/// The constant `rounded + remainder`, in the type of `like`.
Split split_constant(const Value& like, double rounded, double remainder);
Product multiply(const Split& a, const Split& b);

Value sign_bit(const Value& x);
/// `x`, negated where `sign` is a set sign bit.
Value flip_sign(const Value& x, const Value& sign);
/// 1 / x to about 2 ulp.
Value reciprocal(const Value& x);

/// 2^x, with an error of well under half an ulp before its last rounding.
Value accurate_exp2(const Product& x);

}  // namespace treadle::ir::math
