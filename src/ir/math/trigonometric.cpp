// sin and cos. The angle is reduced in integers, as Payne and Hanek do, so that the largest arguments lose nothing.
#include <array>
#include <cmath>
#include <numbers>

#include "ir/math/floats.h"
#include "ir/math/functions.h"

namespace treadle::ir::math {
namespace {

/// An angle of `quadrant` right angles and `rest` radians, at most pi / 4 either way.
struct Reduced {
  Value quadrant;
  Value rest;
};

/// Three words of 1 / (2 pi), from bit `offset` of the table on.
std::array<Value, 3> turns_window(const Format& format, const Value& offset) {
  const std::vector<uint64_t>& table = format.coefficients.turns_per_radian;
  std::array<Value, 4> words;
  for (size_t i = 0; i < words.size(); ++i) {
    words[i] = Value(table[i]).in(*offset.assembler(), format.word);
    for (size_t first = 1; first + words.size() <= table.size(); ++first)
      words[i] = select(offset >= first * format.width, table[first + i], words[i]);
  }
  const Value shift = cast(offset & (format.width - 1), format.word);
  std::array<Value, 3> window;
  for (size_t i = 0; i < window.size(); ++i)
    window[i] = words[i] << shift | words[i + 1] >> 1 >> (format.width - 1 - shift);
  return window;
}

Reduced reduce(const Value& size) {
  const Format format = Format::of(size);
  const int width = format.width;
  const Value bits = bitcast(size, format.word);
  const Value mantissa = (bits & format.fraction_mask()) | (format.fraction_mask() + 1);
  // The table's earlier bits would only add whole turns.
  const Value exponent = cast(bits >> format.fraction_bits, DType::i32) - (format.bias + format.fraction_bits);
  const std::array<Value, 3> window = turns_window(format, exponent + width);

  // The fraction of a turn, in two words. The lower counts as signed, so that a small angle does not cancel.
  const Value middle = mantissa * window[1];
  const Value low = middle + multiply_high(mantissa, window[2]);
  const Value carry = cast(low < middle, format.word) + (low >> (width - 1));
  const Value high = mantissa * window[0] + multiply_high(mantissa, window[1]) + carry;

  const Value quadrant = (high + (int64_t{1} << (width - 3))) >> (width - 2);
  const auto real = [&](const Value& word) { return cast(bitcast(word, format.signed_word), format.real); };
  const double unit = std::ldexp(2 * std::numbers::pi, -width);
  const Value rest = fma(real(high - (quadrant << (width - 2))), unit, real(low) * std::ldexp(unit, -width));
  const Value is_small = size < std::numbers::pi / 4;
  return {select(is_small, 0, quadrant), select(is_small, size, rest)};
}

/// The sine of |x| plus some right angles.
Value shifted_sine(const Value& x, int right_angles) {
  const Format format = Format::of(x);
  const Reduced angle = reduce(abs(x));
  const Value quadrant = angle.quadrant + right_angles;
  const Value square = angle.rest * angle.rest;
  const Value sine = fma(square * polynomial(square, format.coefficients.sin), angle.rest, angle.rest);
  const Value cosine = fma(square, polynomial(square, format.coefficients.cos), 1.0);
  const Value result = flip_sign(select(equal(quadrant & 1, 0), sine, cosine), (quadrant & 2) << (format.width - 2));
  return select(abs(x) < infinity, result, not_a_number);
}

}  // namespace

Value expand_sin(const Value& x) { return flip_sign(shifted_sine(x, 0), sign_bit(x)); }
Value expand_cos(const Value& x) { return shifted_sine(x, 1); }

}  // namespace treadle::ir::math
