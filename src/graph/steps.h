#pragma once

#include "graph/function.h"
#include "treadle/plan.h"

namespace treadle::graph {

/// The steps that `function` runs for these arguments. If `timed`, each is run on its own to measure it.
std::vector<PlanStep> steps_of(Function& function, std::span<const Tensor> arguments, bool timed);

}  // namespace treadle::graph
