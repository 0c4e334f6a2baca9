#pragma once

#include "kernels/recurrent/resident_schedule.h"

namespace treadle::kernels {

struct ResidentCandidate {
  Config config;
  double cycles;  ///< An estimate, for one step of the whole batch.
};

/// The most promising configurations that fit, the best first. Whether there are any does not depend on the batch.
std::vector<ResidentCandidate> resident_candidates(const RecurrentProblem& problem, const Capabilities& capabilities,
                                                   Reach reach, Multiplier multiplier);

/// The same estimate for a launch a step.
double stepwise_cycles(const RecurrentProblem& problem, const Capabilities& capabilities);

}  // namespace treadle::kernels
