#include "ir/legalize/word_pair.h"

#include "base/error.h"
#include "ir/assembler.h"
#include "ir/legalize/bits.h"

namespace treadle::ir {
namespace {

using kernel::Value;

Value as_word(const Value& value) { return cast(value, DType::u32); }
Value zero_like(const Value& word) { return word & 0; }
Value sign_fill(const Value& word) { return as_word(cast(word, DType::i32) >> 31); }
Value is_negative(const WordPair& a) { return cast(a.high, DType::i32) < 0; }

WordPair add(const WordPair& a, const WordPair& b) {
  const Value low = a.low + b.low;
  return {low, a.high + b.high + as_word(low < a.low)};
}

WordPair subtract(const WordPair& a, const WordPair& b) {
  return {a.low - b.low, a.high - b.high - as_word(a.low < b.low)};
}

WordPair negate(const WordPair& a) { return subtract({zero_like(a.low), zero_like(a.low)}, a); }
WordPair negate_if(const Value& condition, const WordPair& a) { return select(condition, negate(a), a); }
WordPair magnitude(const WordPair& a, bool is_signed) { return is_signed ? negate_if(is_negative(a), a) : a; }

WordPair multiply(const WordPair& a, const WordPair& b) {
  return {a.low * b.low, unsigned_multiply_high(a.low, b.low) + a.low * b.high + a.high * b.low};
}

// The bits that cross between the words move in two steps, since no shift may be by 32.

WordPair shift_left(const WordPair& a, const Value& count) {
  const Value within = count & 31;
  const Value low = a.low << within;
  return select(equal(count & 32, 0), {low, a.high << within | a.low >> 1 >> (31 - within)}, {zero_like(low), low});
}

WordPair shift_right(const WordPair& a, const Value& count, bool is_signed) {
  const Value within = count & 31;
  const Value high = is_signed ? as_word(cast(a.high, DType::i32) >> cast(within, DType::i32)) : a.high >> within;
  return select(equal(count & 32, 0), {a.low >> within | a.high << 1 << (31 - within), high},
                {high, is_signed ? sign_fill(a.high) : zero_like(high)});
}

class PairVariable {
 public:
  PairVariable(const kernel::Builder& k, const WordPair& initial)
      : low_(k.variable(initial.low)), high_(k.variable(initial.high)) {}

  WordPair get() const { return {low_.get(), high_.get()}; }
  void set(const WordPair& value) const {
    low_.set(value.low);
    high_.set(value.high);
  }

 private:
  kernel::Variable low_;
  kernel::Variable high_;
};

WordPair shift_in(const WordPair& a, const Value& bit) { return {a.low << 1 | bit, a.high << 1 | a.low >> 31}; }

/// Long division, a bit at a time, unless both numbers fit in a word.
WordPair unsigned_quotient(const WordPair& a, const WordPair& b) {
  const kernel::Builder k(*a.low.assembler());
  const Value zero = zero_like(a.low);
  // The dividend leaves at the top as the quotient enters at the bottom.
  const PairVariable digits(k, a);
  const auto divide_long = [&] {
    const PairVariable rest(k, {zero, zero});
    const kernel::Variable steps = k.variable(zero);
    k.do_while([&] {
      const WordPair trial = shift_in(rest.get(), digits.get().high >> 31);
      const Value fits = compare(Op::less_equal, false, b, trial);
      rest.set(select(fits, subtract(trial, b), trial));
      digits.set(shift_in(digits.get(), as_word(fits)));
      steps.set(steps.get() + 1);
      return steps.get() < 64;
    });
  };
  k.when(not_equal(a.high | b.high, 0), divide_long, [&] { digits.set({a.low / b.low, zero}); });
  return digits.get();
}

WordPair quotient(const WordPair& a, const WordPair& b, bool is_signed) {
  const WordPair result = unsigned_quotient(magnitude(a, is_signed), magnitude(b, is_signed));
  return is_signed ? negate_if(is_negative(a) ^ is_negative(b), result) : result;
}

Value unsigned_to_float(const WordPair& a) {
  const Value zeros = select(equal(a.high, 0), leading_zeros(a.low) + 32, leading_zeros(a.high));
  const WordPair aligned = shift_left(a, zeros);
  // The low word can only break a tie, so one bit stands for it.
  const Value top = aligned.high | as_word(not_equal(aligned.low, 0));
  return cast(top, DType::f32) * bitcast((127 + 32 - zeros) << 23, DType::f32);
}

}  // namespace

WordPair compute(Op op, bool is_signed, std::span<const WordPair> operands) {
  const WordPair& a = operands[0];
  const WordPair& b = operands[operands.size() > 1 ? 1 : 0];
  switch (op) {
    case Op::negate: return negate(a);
    case Op::abs: return magnitude(a, is_signed);
    case Op::bit_not: return {~a.low, ~a.high};
    case Op::add: return add(a, b);
    case Op::subtract: return subtract(a, b);
    case Op::multiply: return multiply(a, b);
    case Op::fma: return add(multiply(a, b), operands[2]);
    case Op::divide: return quotient(a, b, is_signed);
    case Op::remainder: return subtract(a, multiply(quotient(a, b, is_signed), b));
    case Op::min: return select(compare(Op::less, is_signed, a, b), a, b);
    case Op::max: return select(compare(Op::less, is_signed, a, b), b, a);
    case Op::bit_and: return {a.low & b.low, a.high & b.high};
    case Op::bit_or: return {a.low | b.low, a.high | b.high};
    case Op::bit_xor: return {a.low ^ b.low, a.high ^ b.high};
    case Op::shift_left: return shift_left(a, b.low);
    case Op::shift_right: return shift_right(a, b.low, is_signed);
    default: internal_error(formatted("{} of 64-bit integers was not expanded", op));
  }
}

Value compare(Op op, bool is_signed, const WordPair& a, const WordPair& b) {
  const Value same_high = equal(a.high, b.high);
  if (op == Op::equal) return same_high & equal(a.low, b.low);
  if (op == Op::not_equal) return ~same_high | not_equal(a.low, b.low);
  const DType top = is_signed ? DType::i32 : DType::u32;
  return (cast(a.high, top) < cast(b.high, top)) | (same_high & (op == Op::less ? a.low < b.low : a.low <= b.low));
}

WordPair select(const Value& condition, const WordPair& if_true, const WordPair& if_false) {
  return {select(condition, if_true.low, if_false.low), select(condition, if_true.high, if_false.high)};
}

WordPair to_word_pair(const Value& value) {
  if (value.dtype() == DType::f32) {
    const Value high = floor(abs(value) * 0x1p-32);
    return negate_if(value < 0, {as_word(abs(value) - high * 0x1p32), as_word(high)});
  }
  const Value low = as_word(value);
  return {low, value.dtype() == DType::i32 ? sign_fill(low) : zero_like(low)};
}

Value from_word_pair(const WordPair& pair, bool is_signed, DType dtype) {
  if (dtype == DType::boolean) return not_equal(pair.low | pair.high, 0);
  if (dtype != DType::f32) return cast(pair.low, dtype);
  const Value real = unsigned_to_float(magnitude(pair, is_signed));
  return is_signed ? select(is_negative(pair), -real, real) : real;
}

}  // namespace treadle::ir
