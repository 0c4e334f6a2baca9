// Five words of xorshift, plus a counter. The xorshift is a linear map over GF(2), so n steps are the polynomial x^n
// in that map, and the polynomial can be reduced by the map's characteristic one.
#include <algorithm>

#include "kernels/random/philox.h"
#include "kernels/random/recurrence.h"

namespace treadle::kernels {
namespace {

constexpr int shifted_words = 5;
constexpr int shifted_bits = 32 * shifted_words;
constexpr uint32_t counter_step = 362437;
/// Without its leading term, x^160.
constexpr std::array<uint32_t, shifted_words> characteristic{0x00060001, 0x08610030, 0x00062121, 0x0F3C0035,
                                                             0x00000F0E};

Tuple start_xorwow(const Builder&, const Value& seed, const Value& position) {
  const Value low = (halves(seed)[0] ^ 0xAAD26B49) * 1099087573;
  const Value high = (halves(seed)[1] ^ 0xF7DCEFDD) * 2591861531;
  const Value counter = low + high + 6615241 + cast(position, DType::u32) * counter_step;
  return {low + 123456789, low ^ 362436069, high + 521288629, high ^ 88675123, low + 5783321, counter};
}

void xorshift(Tuple& v) {
  const Value t = v[0] ^ (v[0] >> 2);
  std::shift_left(v.begin(), v.begin() + shifted_words, 1);
  v[4] = v[3] ^ (v[3] << 4) ^ t ^ (t << 1);
}

Value next_xorwow(Tuple& state) {
  xorshift(state);
  state.back() = state.back() + counter_step;
  return state[4] + state.back();
}

Tuple jump_xorwow(const Builder& k, const Tuple& state, FunctionRef<Value(const Index&)> polynomial) {
  Tuple nothing(shifted_words, k.value(DType::u32, 0));
  nothing.push_back(state.back());
  const TupleVariable sum(k, nothing);
  const TupleVariable stepped(k, state);
  k.loop(shifted_words, [&](const Index& word) {
    const Value coefficients = polynomial(word);
    k.loop(32, [&](const Index& bit) {
      const Value mask = 0 - (coefficients >> bit & 1);
      Tuple total = sum.get();
      Tuple term = stepped.get();
      for (int i = 0; i < shifted_words; ++i) total[i] = total[i] ^ (term[i] & mask);
      xorshift(term);
      sum.set(total);
      stepped.set(term);
    });
  });
  return sum.get();
}

Recurrence::Jump multiply_polynomials(const Recurrence::Jump& a, const Recurrence::Jump& b) {
  Recurrence::Jump product(shifted_words);
  for (int bit = shifted_bits; bit-- > 0;) {
    const bool overflows = product.back() >> 31 != 0;
    const bool adds = (b[bit / 32] >> bit % 32 & 1) != 0;
    for (int i = shifted_words; i-- > 0;) {
      const uint32_t doubled = product[i] << 1 | (i > 0 ? product[i - 1] >> 31 : 0);
      product[i] = doubled ^ (overflows ? characteristic[i] : 0) ^ (adds ? a[i] : 0);
    }
  }
  return product;
}

}  // namespace

const Recurrence& xorwow() {
  static const Recurrence recurrence{start_xorwow,    next_xorwow,     jump_xorwow,
                                     {1, 0, 0, 0, 0}, {2, 0, 0, 0, 0}, multiply_polynomials};
  return recurrence;
}

}  // namespace treadle::kernels
