#pragma once

#include "device/device.h"

namespace treadle::device {

constexpr int most_branches = 4;

/// A branch runs its commands in order, and beside those of the other branches.
struct BranchPlace {
  int branch = 0;               ///< They come into use in order.
  std::vector<size_t> awaited;  ///< Earlier commands of other branches.
};

/// Spreads the launches that do not need each other over branches, where one alone would leave compute units idle.
std::vector<BranchPlace> place_in_branches(std::span<const Command> commands, int compute_units);

}  // namespace treadle::device
