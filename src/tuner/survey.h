#pragma once

#include "tuner/problem.h"

namespace treadle::tuner {

/// Runs `routine`, and gives the distinct problems in the graphs that it ran. Each is one step of a graph, with what is
/// fused around it and the very tensors that it read.
std::vector<Problem> survey(FunctionRef<void()> routine);

}  // namespace treadle::tuner
