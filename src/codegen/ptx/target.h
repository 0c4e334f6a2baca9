#pragma once

#include "ir/capabilities.h"

namespace treadle::ptx {

constexpr int oldest_sm = 75;
constexpr int warp_size = 32;

struct Target {
  int sm = oldest_sm;  ///< The compute capability, such as 90 for Hopper.
  bool allow_overlap = true;

  /// Whether kernels wait for their predecessors themselves, so that they may be launched before those have ended.
  bool overlaps() const { return allow_overlap && sm >= 90; }
};

/// What every GPU of this compute capability offers. `compute_units` is that of a typical one.
ir::Capabilities capabilities_of(int sm);

}  // namespace treadle::ptx
