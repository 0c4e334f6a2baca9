#pragma once

#include "base/file.h"
#include "graph/plan.h"

namespace treadle::graph {

struct ConstantSources {
  std::unordered_map<size_t, SharedBytes> host_bytes;  ///< By buffer.
  std::vector<Digest> kernels;                         ///< By launch.
};

/// Runs the launches that read only constants, and takes them out of the plan. This both folds constants and packs
/// weights. Results are shared with other plans, and what only those launches read does not stay on the device.
void settle_constants(runtime::Context& context, Plan& plan, const ConstantSources& sources);

/// Throws unless one buffer of the device can hold `what`.
void require_room(const runtime::Context& context, int64_t bytes, std::string_view what);

}  // namespace treadle::graph
