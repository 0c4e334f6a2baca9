#pragma once

#include "codegen/spirv/spirv.h"
#include "device/device.h"

// What no query tells, found out by running a small kernel.
namespace treadle::device::vulkan {

/// Some versions of lavapipe end every loop after 65,535 rounds, without a word.
bool finishes_long_loops(Device& device);

/// Vulkan leaves the layout of matrices to the driver. Empty unless, in every shape, each lane holds the elements that
/// `ir::fragment_position` gives it, in one order for all lanes.
std::vector<spirv::FragmentOrder> find_fragment_orders(Device& device);

}  // namespace treadle::device::vulkan
