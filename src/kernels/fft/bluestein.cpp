#include "kernels/fft/bluestein.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/fft/factors.h"
#include "kernels/fft/roots.h"

namespace treadle::kernels::fourier {

int64_t working_length(DType dtype, int64_t length, const Capabilities& capabilities) {
  // A prime's butterfly beats the convolution for as long as its points fit in an invocation's registers.
  const int64_t in_registers = dtype == DType::f64 ? 31 : 61;
  const int64_t largest_radix = capabilities.slow_compiler ? 7 : capabilities.simd_loops ? 23 : in_registers;
  if (length == 1 || prime_factors(length).front() <= largest_radix) return length;
  // The chirp is symmetric, so its two ends may share a point.
  const int64_t least = 2 * length - 2;
  int64_t shortest = ceil_power_of_two(least);
  for (int odd = 3; odd <= (capabilities.slow_compiler || capabilities.simd_loops ? 3 : 9); odd += 2)
    shortest = std::min(shortest, odd * ceil_power_of_two(ceil_div(least, odd)));
  return shortest;
}

Bluestein::Bluestein(Recipe& recipe, const Lines& lines, FunctionRef<void(const Lines&)> transform)
    : lines_(lines), padded_length_(working_length(lines.dtype, lines.length, recipe.capabilities())) {
  const int64_t length = lines.length;
  recipe.cover(lines.count * padded_length_ * 2);
  chirp_ = tabulate_roots(recipe, lines.dtype, length, length * length,
                          [&](const Value& point) { return Turn{point * point % (2 * length), 2 * length}; });
  filter_ = recipe.scratch(lines.dtype, Index(padded_length_ * 2));
  transform({.dtype = lines.dtype,
             .count = 1,
             .length = padded_length_,
             .load =
                 [&](const Builder& k, const Index&, const Index& point, const Condition& guard) {
                   const Index distance = min(point, padded_length_ - point);
                   return conjugate(load_pair(chirp_.in(k), distance, guard && distance < length));
                 },
             .store =
                 [&](const Builder& k, const Index&, const Index& bin, const Complex& value, const Condition& guard) {
                   const auto divisor = static_cast<double>(padded_length_);
                   store_pair(filter_.in(k), bin, {value.real / divisor, value.imaginary / divisor}, guard);
                 }});
}

Lines Bluestein::padded() const {
  return {.dtype = lines_.dtype,
          .count = lines_.count,
          .length = padded_length_,
          .reads_across = lines_.reads_across,
          .writes_across = lines_.writes_across,
          .load = [this](const Builder& k, const Index& line, const Index& point, const Condition& guard) {
            const Condition inside = point < lines_.length;
            if (inside.never()) return Complex{k.value(lines_.dtype, 0), k.value(lines_.dtype, 0)};
            return lines_.load(k, line, point, guard && inside) * load_pair(chirp_.in(k), point, inside);
          }};
}

Complex Bluestein::filter(const Builder& k, const Index& bin, const Complex& value, const Condition& guard) const {
  return swapped(value * load_pair(filter_.in(k), bin, guard));
}

Complex Bluestein::finish(const Builder& k, const Index& bin, const Complex& value, const Condition& guard) const {
  return swapped(value) * load_pair(chirp_.in(k), bin, guard);
}

}  // namespace treadle::kernels::fourier
