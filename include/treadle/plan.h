#pragma once

#include <string>
#include <vector>

namespace treadle {

/// Which variant of a kernel family serves a problem.
struct KernelChoice {
  std::string family;
  std::string variant;
  std::string configuration;            ///< As `KEY=VALUE,...`.
  int configurations = 0;               ///< How many the variant has for this problem. `VARIANT#N` forces the Nth.
  std::vector<std::string> applicable;  ///< Every variant that could have been forced.
  std::string source;                   ///< What chose it: "heuristic", "shipped", "tuned" or "forced".
};

/// Operations that were fused, and the kernels that compute them.
struct PlanStep {
  std::string operations;
  std::string results;
  std::vector<std::string> nodes;  ///< The model's nodes that it came from.
  std::vector<KernelChoice> choices;
  int launches = 0;    ///< One that repeats counts once.
  double seconds = 0;  ///< Set only by profiling.
};

}  // namespace treadle
