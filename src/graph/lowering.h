#pragma once

#include <map>

#include "graph/fusion.h"
#include "graph/prebuilt.h"
#include "graph/succession.h"
#include "kernels/recipe.h"

namespace treadle::graph {

/// A step as kernels.
struct LoweredStep {
  kernels::Recipe recipe;
  std::map<int, const Node*>
      nodes;  ///< The slots that are nodes in memory. The others are scratch, or the status word.
  int status_slot = -1;
  std::vector<std::string> faults;  ///< What its kernels may report.
  PrebuiltPasses prebuilt;
};

void lower_step(const Fusion& fusion, int step, LoweredStep& result, const Predecessors& predecessors = {});

}  // namespace treadle::graph
