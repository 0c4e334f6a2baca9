#pragma once

#include "device/device.h"

// What only running a shader can tell about a software driver.
namespace treadle::device::webgpu {

/// Throws `Unsupported` if the driver ends long loops early, as old versions of lavapipe do without a word.
void require_long_loops(Device& device);

int measure_subgroup_width(Device& device);

}  // namespace treadle::device::webgpu
