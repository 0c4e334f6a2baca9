#pragma once

#include "graph/node.h"
#include "ir/capabilities.h"

namespace treadle::graph {

/// Whether the node is constant and too large for one buffer. It is then never stored, but computed where it is read.
bool is_oversized_weight(const Node& node, const ir::Capabilities& capabilities);

/// Splits each constant that is too large for one buffer into runs of rows, and each product with one into
/// products with parts of it.
std::vector<Value> split_weights(const std::vector<Value>& outputs, const ir::Capabilities& capabilities);

}  // namespace treadle::graph
