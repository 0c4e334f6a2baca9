#pragma once

#include "jinja/value.h"
#include "treadle/package_tools.h"

namespace treadle::device::webgpu {
class WebGpuDevice;
}

namespace treadle::package {

/// Throws `Unsupported` for any other kind of device.
device::webgpu::WebGpuDevice& webgpu_device(const Device& device);

/// What expressions know as `device`.
jinja::Value device_namespace(const WebGpuProfile& profile);

}  // namespace treadle::package
