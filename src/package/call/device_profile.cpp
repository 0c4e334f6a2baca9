#include "package/call/device_profile.h"

#include "base/error.h"
#include "runtime/context.h"
#include "treadle/package_tools.h"

namespace treadle {

WebGpuProfile::WebGpuProfile(const Device& device) : WebGpuProfile() {
  const device::webgpu::WebGpuDevice& gpu = package::webgpu_device(device);
  const ir::Capabilities& has = gpu.capabilities();
  const device::webgpu::Features& enabled = gpu.context()->features();
  if (enabled.float16) features.insert("shader-f16");
  if (enabled.timestamps) features.insert("timestamp-query");
  language_features = {"packed_4x8_integer_dot_product", "pointer_composite_access"};
  is_fallback_adapter = gpu.description().is_software;
  vendor = vendor_name(gpu.adapter());
  if (has.subgroup_width > 0) {
    features.insert("subgroups");
    subgroup_min_size = has.subgroup_width;
    subgroup_max_size = is_fallback_adapter ? has.subgroup_width : greatest_subgroup_width(gpu.adapter());
  }
  const device::webgpu::api::Limits& given = gpu.limits();
  limits["maxBufferSize"] = static_cast<int64_t>(std::min<uint64_t>(given.buffer_bytes, uint64_t{1} << 48));
  limits["maxStorageBufferBindingSize"] = has.max_buffer_bytes;
  limits["maxStorageBuffersPerShaderStage"] = has.max_buffers;
  limits["maxComputeInvocationsPerWorkgroup"] = given.workgroup_invocations;
  limits["maxComputeWorkgroupSizeX"] = given.workgroup_size_x;
  limits["maxComputeWorkgroupSizeY"] = given.workgroup_size_y;
  limits["maxComputeWorkgroupSizeZ"] = given.workgroup_size_z;
  limits["maxComputeWorkgroupStorageSize"] = given.workgroup_bytes;
}

device::webgpu::WebGpuDevice& package::webgpu_device(const Device& device) {
  auto* gpu = dynamic_cast<device::webgpu::WebGpuDevice*>(&device.context()->device());
  require<Unsupported>(gpu != nullptr, "kernel packages are WGSL, and need the device webgpu; got {}",
                       device.info().name);
  return *gpu;
}

}  // namespace treadle
