#pragma once

#include "graph/node.h"
#include "graph/node_map.h"
#include "ir/capabilities.h"

namespace treadle::graph {

/// The work of one recipe: a `Scheduled` node with what fuses around it, reductions over the same rows with what lies
/// between them, or pointwise work that ends in one node.
struct Step {
  const Node* anchor = nullptr;       ///< The scheduled node, the first reduction, or the one stored node.
  std::vector<const Node*> stored;    ///< What it writes to memory.
  std::vector<const Node*> computed;  ///< Each after its inputs.
  std::vector<const Node*> loaded;
};

/// Where and how a node is computed.
struct Placement {
  AxisOrder order;
  bool constant = false;  ///< It does not change from run to run.
  bool stored = false;
  int step = -1;  ///< The one that it belongs to; -1 if it is computed wherever it is read, or is a leaf in memory.
  /// In a step with an anchor: the element that goes with the anchor's at its `position_symbols`. For reductions those
  /// are the symbols of the first one's input.
  Coordinates position;
  bool per_row = false;  ///< Among reductions: one element for each row, not one for each of the input's.
};

struct Fusion {
  NodeMap<Placement> placements;
  std::vector<Step> steps;
  std::vector<int> schedule;  ///< The steps that have something to store, each after those that it reads from.

  const Placement& operator[](const Node& node) const { return placements.at(&node); }
  bool is_loaded_in(int step, const Node& node) const { return (*this)[node].stored && (*this)[node].step != step; }
};

/// Decides which nodes go to memory, in what layout, and which kernel computes each. `outputs` are distinct, are not
/// leaves, and are stored row-major. With `fuse` off, every node but the views is stored.
Fusion fuse(std::span<const Value> outputs, const ir::Capabilities& capabilities, bool fuse = true);

}  // namespace treadle::graph
