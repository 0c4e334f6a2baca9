#include <cmath>

#include "ir/legalize/bits.h"
#include "ir/legalize/legalize.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

using kernel::Value;

DType unsigned_type(DType dtype) { return bit_width(dtype) == 64 ? DType::u64 : DType::u32; }

Value low_word(const Value& wide) { return cast(bitcast(wide, DType::u64), DType::u32); }
Value high_word(const Value& wide) { return cast(bitcast(wide, DType::u64) >> 32, DType::u32); }

/// Read from the bits, since a shader compiler may assume that no float is NaN.
Value has_nan_bits(const Value& real) {
  const Value bits = bitcast(real, unsigned_type(real.dtype()));
  return bits << 1 > Scalar::highest(real.dtype()).bits << 1;
}

Value has_finite_bits(const Value& real) {
  return bitcast(real, unsigned_type(real.dtype())) << 1 < Scalar::highest(real.dtype()).bits << 1;
}

Value saturating_cast(const Value& real, DType dtype) {
  const Scalar lowest = Scalar::lowest(dtype);
  const double beyond = std::ldexp(1.0, bit_width(dtype) - (is_signed_integer(dtype) ? 1 : 0));
  const Value above_lowest = select(real <= lowest.to_double(), lowest.bits, cast(real, dtype));
  return select(has_nan_bits(real), 0, select(real >= beyond, Scalar::highest(dtype).bits, above_lowest));
}

Value product_high(const Value& a, const Value& b) {
  const DType dtype = a.dtype();
  const Value high = cast(unsigned_multiply_high(cast(a, unsigned_type(dtype)), cast(b, unsigned_type(dtype))), dtype);
  return is_signed_integer(dtype) ? high - select(a < 0, b, 0) - select(b < 0, a, 0) : high;
}

Value wide_bit_count(Op op, const Value& wide) {
  const Value low = low_word(wide);
  const Value high = high_word(wide);
  return cast(op == Op::popcount ? popcount(low) + popcount(high)
                                 : select(equal(high, 0), leading_zeros(low) + 32, leading_zeros(high)),
              wide.dtype());
}

Value towards_zero(const Value& real) { return select(real < 0, ceil(real), floor(real)); }

Value nearest_even(const Value& real) {
  const Value whole = towards_zero(real);
  const Value rest = abs(real - whole);
  const Value is_odd = not_equal(floor(whole * 0.5) * 2, whole);
  return select((rest > 0.5) | (equal(rest, 0.5) & is_odd), select(real < 0, whole - 1, whole + 1), whole);
}

class ArithmeticExpander : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id) override {
    const Op op = source()[id].op;
    const DType dtype = source()[id].type.dtype;
    switch (op) {
      case Op::is_nan: return has_nan_bits(operand(id, 0)).id();
      case Op::multiply_high: return product_high(operand(id, 0), operand(id, 1)).id();
      case Op::min:
      case Op::max: return is_float(dtype) ? extreme(op, operand(id, 0), operand(id, 1)).id() : copy(id);
      case Op::round:
        // lavapipe rounds the ties of float64 towards zero.
        return dtype == DType::f64 ? nearest_even(operand(id, 0)).id() : copy(id);
      case Op::trunc:
        // It also leaves the fractions of large float64 numbers on.
        return dtype == DType::f64 ? towards_zero(operand(id, 0)).id() : copy(id);
      case Op::subtract:
      case Op::multiply:
      case Op::divide: return is_float(dtype) ? keeping_nan(id) : copy(id);
      case Op::remainder:
        // Vulkan leaves the remainder of a negative number undefined.
        if (!is_signed_integer(dtype)) return copy(id);
        return (operand(id, 0) - operand(id, 0) / operand(id, 1) * operand(id, 1)).id();
      case Op::popcount:
      case Op::leading_zeros: return bit_width(dtype) == 64 ? wide_bit_count(op, operand(id, 0)).id() : copy(id);
      case Op::cast:
        if (!is_integer(dtype) || !is_float(operand(id, 0).dtype())) return copy(id);
        return saturating_cast(operand(id, 0), dtype).id();
      case Op::shuffle:
      case Op::shuffle_xor: return bit_width(dtype) == 32 ? copy(id) : shuffle_by_words(id).id();
      default: return copy(id);
    }
  }

  /// A shader compiler may make 0 of `x - x`, `x * 0` and `0 / x`, whatever x is.
  Id keeping_nan(Id id) {
    const Op op = source()[id].op;
    const Value a = operand(id, 0);
    const Value b = operand(id, 1);
    const Value result(out(), copy(id));
    const auto is_zero = [&](const Value& x) {
      return out().constant_value(x.id()) && out().constant_value(x.id())->bits == 0;
    };
    if (op == Op::divide) return is_zero(a) ? select(equal(b, 0) | has_nan_bits(b), NAN, result).id() : result.id();
    const bool vanishes = op == Op::subtract ? a.id() == b.id() : is_zero(a) || is_zero(b);
    return vanishes ? select(has_finite_bits(is_zero(a) ? b : a), result, NAN).id() : result.id();
  }

  /// A NaN in `b` fails the comparison and so is chosen; only `a` needs a test.
  Value extreme(Op op, const Value& a, const Value& b) {
    if (out().constant_value(a.id()) && !out().constant_value(b.id())) return extreme(op, b, a);
    return select((op == Op::min ? a < b : a > b) | has_nan_bits(a), a, b);
  }

  Value shuffle_by_words(Id id) {
    const auto shuffled = [&](const Value& word) {
      Instruction shuffle = translated(id);
      shuffle.type = {DType::u32};
      shuffle.operands[0] = word.id();
      return Value(out(), out().add(std::move(shuffle)));
    };
    const Value value = operand(id, 0);
    if (value.dtype() == DType::boolean) return not_equal(shuffled(cast(value, DType::u32)), 0);
    const Value low = cast(shuffled(low_word(value)), DType::u64);
    return bitcast(cast(shuffled(high_word(value)), DType::u64) << 32 | low, value.dtype());
  }
};

}  // namespace

Kernel expand_arithmetic(const Kernel& kernel, const Capabilities& capabilities) {
  return ArithmeticExpander(kernel, capabilities).run();
}

}  // namespace treadle::ir
