#pragma once

#include "package/export/operator.h"
#include "package/export/shader.h"

namespace treadle::exporter {

/// A regime's kernels for one element type and class of device. Its texts are expressions of the manifest.
struct Schedule {
  struct Pass {
    Shader shader;
    std::string workgroups;
    std::string repeats;  ///< If not empty, it runs so many times, as `repeat.index` counts.
  };
  struct Intermediate {
    std::string name;
    DType dtype = DType::f32;
    std::string length;
  };

  std::string description;
  std::vector<std::string> conditions;   ///< Where all hold, it is right.
  std::vector<std::string> bounds;       ///< Further conditions, which only enormous calls fail.
  std::vector<std::string> yields_when;  ///< Where any holds, a later one is faster.
  std::vector<Intermediate> intermediates;
  std::vector<Pass> passes;
};

/// The elements that 32-bit indices serve, as `Recipe::cover` has it.
constexpr int64_t most_elements = int64_t{1} << 30;

/// Traces the operator through the graph compiler, with the regime's picks for each choice of variant.
Schedule trace_schedule(const Operator& op, const Regime& regime, DType dtype, const DeviceClass& device);

}  // namespace treadle::exporter
