#pragma once

#include "graph/fusion.h"
#include "graph/node_map.h"

namespace treadle::graph {

constexpr size_t most_nodes_in_a_step = 192;

/// Adds nodes that must be stored to `cuts`, for each step with too many nodes or buffers. False if it added none.
bool cut_oversized_steps(const Fusion& fusion, const ir::Capabilities& capabilities, NodeSet& cuts);

}  // namespace treadle::graph
