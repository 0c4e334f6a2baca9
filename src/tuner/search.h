#pragma once

#include "runtime/tuning/table.h"
#include "tuner/problem.h"

namespace treadle::tuner {

/// Checks the options and the file, and then tunes what `find_problems` gives.
TuningReport search(FunctionRef<std::vector<Problem>()> find_problems, const TuningOptions& options);

TunedProblem summary_of(const std::string& device, const std::string& problem, const runtime::TuningEntry& entry);

}  // namespace treadle::tuner
