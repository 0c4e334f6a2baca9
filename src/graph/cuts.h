#pragma once

#include <unordered_set>

#include "graph/fusion.h"

namespace treadle::graph {

using NodeSet = std::unordered_set<const Node*>;

constexpr size_t most_nodes_in_a_step = 192;

/// Adds nodes that must be stored to `cuts`, for each step with too many nodes or buffers. False if it added none.
bool cut_oversized_steps(const Fusion& fusion, const ir::Capabilities& capabilities, NodeSet& cuts);

}  // namespace treadle::graph
