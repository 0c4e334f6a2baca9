#pragma once

#include "device/vulkan/context.h"

namespace treadle::device::vulkan {

std::shared_ptr<Device> create_device(std::shared_ptr<const Context> context);

}  // namespace treadle::device::vulkan
