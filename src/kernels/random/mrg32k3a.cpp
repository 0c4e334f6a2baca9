// The difference of two recurrences of order 3, each modulo a prime just under 2^32. A jump is a matrix for each.
#include "kernels/random/philox.h"
#include "kernels/random/recurrence.h"

namespace treadle::kernels {
namespace {

constexpr std::array<uint32_t, 2> moduli{4294967087, 4294944443};

/// A uint64 below 2^48 that is congruent to `wide`: 2^32 is small, modulo either prime.
Value folded(const Value& wide, uint32_t modulus) { return (wide >> 32) * (0 - modulus) + (wide & 0xFFFFFFFF); }

/// Of a uint64 below 2^54.
Value residue(const Value& wide, uint32_t modulus) {
  const Value near = folded(folded(wide, modulus), modulus);
  return cast(select(near >= modulus, near - modulus, near), DType::u32);
}

Value wide_product(const Value& a, const Value& b) { return cast(a, DType::u64) * b.in(*a.assembler(), DType::u64); }

Tuple start_mrg32k3a(const Builder& k, const Value& seed, const Value&) {
  Tuple state;
  for (int half = 0; half < 2; ++half) {
    const std::array<Value, 4> words = philox(k, {half, 0, 0, 0}, halves(seed));
    // Halved and made odd, they are below the moduli and not zero.
    for (int i = 0; i < 3; ++i) state.push_back(select(equal(seed, 0), 12345, words[i] >> 1 | 1));
  }
  return state;
}

Value next_mrg32k3a(Tuple& s) {
  const Value first = residue(wide_product(s[1], 1403580) + wide_product(moduli[0] - s[0], 810728), moduli[0]);
  const Value second = residue(wide_product(s[5], 527612) + wide_product(moduli[1] - s[3], 1370589), moduli[1]);
  s = {s[1], s[2], first, s[4], s[5], second};
  return select(first > second, first, first + moduli[0]) - second;
}

Tuple jump_mrg32k3a(const Builder& k, const Tuple& state, FunctionRef<Value(const Index&)> matrices) {
  Tuple jumped;
  for (int row = 0; row < 6; ++row) {
    const uint32_t modulus = moduli[row / 3];
    Value sum = k.value(DType::u64, 0);
    for (int i = 0; i < 3; ++i)
      sum = sum + folded(wide_product(matrices(row * 3 + i), state[row / 3 * 3 + i]), modulus);
    jumped.push_back(residue(sum, modulus));
  }
  return jumped;
}

Recurrence::Jump multiply_matrices(const Recurrence::Jump& a, const Recurrence::Jump& b) {
  Recurrence::Jump product;
  for (int row = 0; row < 6; ++row) {
    for (int column = 0; column < 3; ++column) {
      uint64_t sum = 0;
      for (int i = 0; i < 3; ++i)
        sum = (sum + uint64_t{a[row * 3 + i]} * b[(row / 3 * 3 + i) * 3 + column]) % moduli[row / 3];
      product.push_back(static_cast<uint32_t>(sum));
    }
  }
  return product;
}

}  // namespace

const Recurrence& mrg32k3a() {
  static const Recurrence recurrence{
      .start = start_mrg32k3a,
      .next = next_mrg32k3a,
      .jump = jump_mrg32k3a,
      .stay = {1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 1},
      .step = {0, 1, 0, 0, 0, 1, moduli[0] - 810728, 1403580, 0, 0, 1, 0, 0, 0, 1, moduli[1] - 1370589, 0, 527612},
      .join = multiply_matrices};
  return recurrence;
}

}  // namespace treadle::kernels
