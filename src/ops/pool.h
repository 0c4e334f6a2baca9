#pragma once

#include "ops/value.h"

// Pooling of a (batch, channels, space...) tensor, over any number of spatial axes. Padding is never part of a window's
// maximum or norm.
namespace treadle::ops {

/// A list has an item for each spatial axis. All but the window's may be empty: steps are then 1, and pads 0.
struct PoolOptions {
  Shape window;
  std::vector<Expr> strides;
  std::vector<Expr> dilations;
  std::vector<Expr> pads_before;
  std::vector<Expr> pads_after;
  /// Keeps a last window that overhangs the padding, unless it starts beyond the input.
  bool ceil_mode = false;

  /// One window over the whole of each plane of `x`.
  static PoolOptions whole_plane(const Value& x);
};

/// With `count_padding`, taps in the padding count as zeros. Those that overhang it never count.
Value average_pool(const Value& x, const PoolOptions& options, bool count_padding = false);
Value max_pool(const Value& x, const PoolOptions& options);
/// The int64 position of each window's first maximum in the flattened `x`, whose planes may be taken as column-major.
Value max_pool_indices(const Value& x, const PoolOptions& options, bool column_major = false);
/// The `p`-norm of each window.
Value lp_pool(const Value& x, const PoolOptions& options, double p);

}  // namespace treadle::ops
