#include "reference/pool.h"

#include <algorithm>
#include <cmath>

namespace treadle::reference {
namespace {

struct Taps {
  Sizes inside;  ///< Positions in the input's elements.
  int64_t with_padding = 0;
};

Sizes pooled_shape(Sizes shape, const PoolWindow& window) {
  for (size_t i = 0; i < window.sizes.size(); ++i) {
    const int64_t input_end = window.pads_before[i] + shape[2 + i], end = input_end + window.pads_after[i];
    const int64_t extent = (window.sizes[i] - 1) * window.dilations[i] + 1, stride = window.strides[i];
    int64_t count = 0;
    while (count * stride + extent <= end) ++count;
    if (window.ceil_mode && (count - 1) * stride + extent < end) ++count;
    shape[2 + i] = window.ceil_mode && (count - 1) * stride >= input_end ? count - 1 : count;
  }
  return shape;
}

Array pool(const Array& x, const PoolWindow& window, FunctionRef<double(const Taps&)> statistic) {
  return Array::tabulate(pooled_shape(x.shape, window), [&](const Sizes& at) {
    Taps taps;
    for_each_position(window.sizes, [&](const Sizes& tap) {
      int64_t position = at[0] * x.shape[1] + at[1];
      bool inside = true;
      for (size_t i = 0; i < tap.size(); ++i) {
        const int64_t along = at[2 + i] * window.strides[i] + tap[i] * window.dilations[i] - window.pads_before[i];
        if (along >= x.shape[2 + i] + window.pads_after[i]) return;
        inside &= along >= 0 && along < x.shape[2 + i];
        position = position * x.shape[2 + i] + along;
      }
      ++taps.with_padding;
      if (inside) taps.inside.push_back(position);
    });
    return statistic(taps);
  });
}

int64_t first_maximum(const Array& x, const Taps& taps) {
  int64_t best = -1;
  for (const int64_t position : taps.inside) {
    if (std::isnan(x.elements[position])) return position;
    if (best < 0 || x.elements[position] > x.elements[best]) best = position;
  }
  return best;
}

}  // namespace

Array average_pool(const Array& x, const PoolWindow& window, bool count_padding) {
  return pool(x, window, [&](const Taps& taps) {
    double total = 0;
    for (const int64_t position : taps.inside) total += x.elements[position];
    return total / std::max<int64_t>(count_padding ? taps.with_padding : std::ssize(taps.inside), 1);
  });
}

Array max_pool(const Array& x, const PoolWindow& window) {
  return pool(x, window,
              [&](const Taps& taps) { return taps.inside.empty() ? -HUGE_VAL : x.elements[first_maximum(x, taps)]; });
}

Array max_pool_indices(const Array& x, const PoolWindow& window) {
  return pool(x, window, [&](const Taps& taps) { return static_cast<double>(first_maximum(x, taps)); });
}

Array lp_pool(const Array& x, const PoolWindow& window, double p) {
  return pool(x, window, [&](const Taps& taps) {
    double total = 0;
    for (const int64_t position : taps.inside) total += std::pow(std::abs(x.elements[position]), p);
    return std::pow(total, 1 / p);
  });
}

}  // namespace treadle::reference
