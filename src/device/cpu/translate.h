#pragma once

#include "base/processor.h"
#include "device/cpu/code.h"
#include "ir/capabilities.h"
#include "ir/kernel.h"

namespace treadle::device::cpu {

/// Runs the passes on a traced kernel, and turns it into steps.
Code translate(const ir::Kernel& traced, const ir::Capabilities& capabilities, InstructionSet instruction_set);

}  // namespace treadle::device::cpu
