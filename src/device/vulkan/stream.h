#pragma once

#include "device/vulkan/queue.h"

namespace treadle::device::vulkan {

std::unique_ptr<Stream> create_stream(std::shared_ptr<Queue> queue);

}  // namespace treadle::device::vulkan
