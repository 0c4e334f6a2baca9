#pragma once

#include "graph/fusion.h"

namespace treadle::graph {

/// In a backward pass, the gradient of a weight has few tiles and leaves compute units idle. This moves the updates and
/// sums that no product waits for to just after the next such gradient, where a device can run them beside it.
void postpone_side_work(Fusion& fusion);

}  // namespace treadle::graph
