#pragma once

#include "kernels/recipe.h"
#include "kernels/tuple.h"

namespace treadle::kernels {

/// A generator whose words come one after another, and which can jump. A jump is a few words of a table.
struct Recurrence {
  /// A jump's length is taken a byte at a time.
  static constexpr int jump_digits = 8;
  static constexpr int jump_radix = 256;
  using Jump = std::vector<uint32_t>;

  /// Of the uint64 `seed`. Any part of the state that needs no table is already at the uint64 `position`.
  Tuple (*start)(const Builder& k, const Value& seed, const Value& position);
  /// Steps, and gives a uint32.
  Value (*next)(Tuple& state);
  Tuple (*jump)(const Builder& k, const Tuple& state, FunctionRef<Value(const Index& word)> jump);

  /// The jumps of no step and of one, and the jump that is as long as two others.
  Jump stay;
  Jump step;
  Jump (*join)(const Jump& a, const Jump& b);
};

/// Marsaglia's XORWOW, seeded as cuRAND seeds it.
const Recurrence& xorwow();
/// L'Ecuyer's MRG32k3a. Its words are from 1 to 2^32 - 209. Seed 0 is his state of six times 12345.
const Recurrence& mrg32k3a();

/// Jumps by digit place, digit and word.
std::vector<uint32_t> tabulate_jumps(const Recurrence& recurrence);

/// The stream of a seed, from a position on. `state` has those two as uint64, and `words` a multiple of 8 elements.
void generate(Recipe& recipe, const Recurrence& recurrence, const Input& state, const Input& jumps,
              const Output& words);

}  // namespace treadle::kernels
