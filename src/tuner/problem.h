#pragma once

#include "treadle/tuning.h"

namespace treadle::tuner {

using Launch = TunableKernel::Launch;

/// One piece of work, and the ways of doing it.
struct Problem {
  Device device;
  std::string name;
  std::vector<std::string> candidates;  ///< The first is the untuned one, whose results the others must give.
  std::function<Launch(size_t candidate)> build;
  int64_t uses = 1;
  double least_tolerance = 0;  ///< For work that rounds more coarsely than the types of its results do.
};

}  // namespace treadle::tuner
