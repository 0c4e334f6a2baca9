#pragma once

#include "device/registry.h"

namespace treadle::device::vulkan {

std::vector<Description> enumerate();

/// The setting `validate` turns the validation layer's reports into errors. `minimal` uses no optional feature.
std::shared_ptr<Device> open(int ordinal, Settings& settings);

}  // namespace treadle::device::vulkan
