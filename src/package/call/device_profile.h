#pragma once

#include "device/webgpu/webgpu_device.h"
#include "treadle/device.h"

namespace treadle::package {

/// Throws `Unsupported` for any other kind of device.
device::webgpu::WebGpuDevice& webgpu_device(const Device& device);

}  // namespace treadle::package
