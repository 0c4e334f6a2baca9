#pragma once

#include <string>
#include <vector>

#include "treadle/device.h"

namespace treadle {

/// One variant of a kernel family, run on one problem.
struct SelftestResult {
  std::string family;
  std::string variant;
  std::string problem;
  double error = 0;  ///< The largest difference from the reference, over the reference's largest magnitude.
  double tolerance = 0;
  std::string failure;  ///< Empty if it passed.
};

struct SelftestReport {
  std::vector<SelftestResult> results;
  /// As "family/variant": those that served none of the problems on this device.
  std::vector<std::string> variants_not_run;
};

/// Runs every variant of every kernel family that the device can, against float64 references on the host. `progress`
/// sees each result as it comes. A lost device ends the run with a failed result.
TREADLE_API SelftestReport selftest(const Device& device, FunctionRef<void(const SelftestResult&)> progress);

}  // namespace treadle
