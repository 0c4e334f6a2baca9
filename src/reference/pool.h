#pragma once

#include "reference/array.h"

// x is (batch, channels, space...).
namespace treadle::reference {

/// A number for each spatial axis.
struct PoolWindow {
  Sizes sizes;
  Sizes strides;
  Sizes dilations;
  Sizes pads_before;
  Sizes pads_after;
  bool ceil_mode = false;
};

Array average_pool(const Array& x, const PoolWindow& window, bool count_padding = false);
Array max_pool(const Array& x, const PoolWindow& window);
/// Where each first maximum lies in x's elements.
Array max_pool_indices(const Array& x, const PoolWindow& window);
Array lp_pool(const Array& x, const PoolWindow& window, double p);

}  // namespace treadle::reference
