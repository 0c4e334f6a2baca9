#pragma once

#include <map>

#include "base/hash.h"
#include "graph/primitive.h"

namespace treadle::device {
class Program;
}

namespace treadle::graph {

struct PrebuiltPass {
  std::shared_ptr<const device::Program> program;
  Digest digest;  ///< Tells it from any program that computes something else.
};

/// By position among a recipe's passes, where each has an empty one as its place.
using PrebuiltPasses = std::map<size_t, PrebuiltPass>;

/// Brings programs that are on the device already, such as a kernel package's, beside any that it traces. Its node
/// comes from `make_results`.
class Prebuilt : public Scheduled {
 public:
  virtual PrebuiltPasses schedule_programs(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                                           std::span<const kernels::Output> outputs) const = 0;

  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const final {
    schedule_programs(recipe, inputs, outputs);
  }
};

}  // namespace treadle::graph
