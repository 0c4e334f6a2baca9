#pragma once

#include <map>

#include "graph/fusion.h"
#include "graph/node_map.h"

namespace treadle::graph {

/// For each node that is stored over another, that other one.
using Predecessors = NodeMap<const Node*>;

/// A node takes the memory of one that its step is the last to read, and reads only where it is about to write. Outputs
/// take only that of the argument that `replaced` gives for their position. Of the rest, only gradients take any.
Predecessors choose_predecessors(const Fusion& fusion, std::span<const Value> outputs,
                                 const std::map<size_t, size_t>& replaced);

}  // namespace treadle::graph
