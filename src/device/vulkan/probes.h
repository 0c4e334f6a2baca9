#pragma once

#include "device/device.h"

// What no query tells, found out by running a small kernel.
namespace treadle::device::vulkan {

/// Some versions of lavapipe end every loop after 65,535 rounds, without a word.
bool finishes_long_loops(Device& device);

/// Vulkan leaves the layout of matrices to the driver. This checks it against `ir::fragment_position`, in every shape.
bool has_known_fragment_layout(Device& device);

}  // namespace treadle::device::vulkan
