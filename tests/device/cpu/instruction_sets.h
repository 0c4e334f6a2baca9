#pragma once

#include <vector>

#include "base/format.h"
#include "base/processor.h"
#include "device/registry.h"

namespace treadle::testing {

/// A CPU device for each instruction set that this processor has.
inline std::vector<std::shared_ptr<device::Device>> cpu_devices() {
  std::vector<std::shared_ptr<device::Device>> devices;
  for (const InstructionSet set : {InstructionSet::baseline, InstructionSet::avx2, InstructionSet::avx512}) {
    if (set <= best_instruction_set()) devices.push_back(device::open(formatted("cpu,threads=2,isa={}", set)));
  }
  return devices;
}

}  // namespace treadle::testing
