#pragma once

#include "device/webgpu/webgpu_device.h"

namespace treadle::device::webgpu {

/// A WebGPU device has one queue, which all its streams share.
std::unique_ptr<Stream> make_stream(std::shared_ptr<WebGpuDevice> device);

}  // namespace treadle::device::webgpu
