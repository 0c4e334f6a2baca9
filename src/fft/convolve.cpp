#include <algorithm>

#include "base/dtype.h"
#include "base/error.h"
#include "base/math.h"
#include "fft/arguments.h"
#include "lazy/defer.h"
#include "treadle/array/indexing.h"

namespace treadle::fft {
namespace {

/// Of the whole convolution of `first` with `second` points.
Slice part_wanted(ConvolutionMode mode, int64_t first, int64_t second) {
  switch (mode) {
    case ConvolutionMode::same: return {(second - 1) / 2, (second - 1) / 2 + first};
    case ConvolutionMode::valid: return {std::min(first, second) - 1, std::max(first, second)};
    default: return {0, first + second - 1};
  }
}

}  // namespace

int64_t next_fast_len(int64_t n) {
  require(n > 0 && n <= int64_t{1} << 60, "the length must be from 1 to 2^60, got {}", n);
  int64_t best = ceil_power_of_two(n);
  for (int64_t fives = 2; fives < best; fives *= 5) {
    for (int64_t factor = fives; factor < best; factor *= 3)
      best = std::min(best, factor * ceil_power_of_two(ceil_div(n, factor)));
  }
  return best;
}

Tensor fftconvolve(const Tensor& a, const Tensor& b, ConvolutionMode mode, const Axes& axes) {
  require(a.shape().size() == b.shape().size(),
          "fftconvolve: the operands must have one rank, got the shapes {} and {}", a.shape(), b.shape());
  const std::vector<int64_t> listed = distinct_axes(a, axes, a.shape().size());
  const lazy::Routine routine;
  const Device device = array::device_for(a.device() ? a : b);
  const Tensor first = inexact(a.device() ? a : a.to(device));
  const Tensor second = inexact(b.device() ? b : b.to(device));
  if (listed.empty()) return routine.finish(first * second);
  if (a.size() == 0 || b.size() == 0) return zeros({0}, {result_type(first.dtype(), second.dtype()), device});

  Shape lengths;
  std::vector<Subscript> wanted(a.shape().size(), Slice());
  bool is_anywhere_longer = false;
  bool is_anywhere_shorter = false;
  for (const int64_t axis : listed) {
    const int64_t own = a.shape()[axis];
    const int64_t other = b.shape()[axis];
    const Slice part = part_wanted(mode, own, other);
    // What wraps around may spoil the places before the part that is wanted.
    lengths.push_back(next_fast_len(std::max(own + other - 1 - *part.start, *part.stop)));
    wanted[axis] = part;
    is_anywhere_longer |= own > other && other > 1;
    is_anywhere_shorter |= own < other && own > 1;
  }
  require(mode != ConvolutionMode::valid || !is_anywhere_longer || !is_anywhere_shorter,
          "fftconvolve: in valid mode one operand must cover the other, got the shapes {} and {}", a.shape(),
          b.shape());

  const bool is_real = !is_complex(a.dtype()) && !is_complex(b.dtype());
  const auto forward = is_real ? rfftn : fftn;
  const auto inverse = is_real ? irfftn : ifftn;
  // The product fuses into the later of the two transforms, which should be the larger.
  const bool is_first_larger = a.size() >= b.size();
  const Tensor small = forward(is_first_larger ? second : first, lengths, listed, Norm::backward);
  const Tensor product = small * forward(is_first_larger ? first : second, lengths, listed, Norm::backward);
  return routine.finish(index(inverse(product, lengths, listed, Norm::backward), wanted));
}

}  // namespace treadle::fft
