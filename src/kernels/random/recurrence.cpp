#include "kernels/random/recurrence.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels {

std::vector<uint32_t> tabulate_jumps(const Recurrence& recurrence) {
  std::vector<uint32_t> table;
  Recurrence::Jump unit = recurrence.step;
  for (int place = 0; place < Recurrence::jump_digits; ++place) {
    Recurrence::Jump jump = recurrence.stay;
    for (int digit = 0; digit < Recurrence::jump_radix; ++digit, jump = recurrence.join(jump, unit))
      table.insert(table.end(), jump.begin(), jump.end());
    unit = jump;
  }
  return table;
}

/// Each invocation jumps to a stretch of the stream, and steps through it.
void generate(Recipe& recipe, const Recurrence& recurrence, const Input& state, const Input& jumps,
              const Output& words) {
  const Capabilities& capabilities = recipe.capabilities();
  const int run = capabilities.slow_compiler || capabilities.simd_loops ? 1 : 8;
  const Index& count = words.shape[0];
  // Jumps cost about as much as a thousand steps, so stretches are short only where the device would be idle.
  const int64_t to_fill = recipe.hints().bucket(count) / (int64_t{256} * capabilities.compute_units);
  const int64_t stretch = std::clamp<int64_t>(floor_power_of_two(to_fill), 256, 2048);

  for_each_invocation(recipe, "generate", {ceil_div(count, stretch)}, [&](const Builder& k, const Coordinates& at) {
    const Index first = at[0] * stretch;
    const Value position = state.load(k, {1}, true) + first;
    const TupleVariable current(k, recurrence.start(k, state.load(k, {0}, true), position));
    k.loop(Recurrence::jump_digits, [&](const Index& place) {
      const Value digit = cast(position >> (place * 8), DType::u32) & (Recurrence::jump_radix - 1);
      k.when(digit > 0, [&] {
        const Index row = k.index(digit, Recurrence::jump_radix);
        const auto word_of_jump = [&](const Index& word) { return jumps.load(k, {place, row, word}, true); };
        current.set(recurrence.jump(k, current.get(), word_of_jump));
      });
    });
    k.loop(min(count - first, stretch) / run, [&](const Index& step) {
      Tuple stepped = current.get();
      for (int i = 0; i < run; ++i) words.store(k, {first + step * run + i}, recurrence.next(stepped), true);
      current.set(stepped);
    });
  });
}

}  // namespace treadle::kernels
