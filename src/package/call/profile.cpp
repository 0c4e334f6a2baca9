#include "package/call/profile.h"

#include "base/error.h"
#include "device/webgpu/webgpu_device.h"
#include "runtime/context.h"

namespace treadle {
namespace {

/// A JavaScript `Set`, as far as manifests use one.
jinja::Value as_set(const std::set<std::string>& names) {
  return jinja::Object{{"has", jinja::Value::function([names](jinja::Runtime&, const jinja::Arguments& arguments) {
                          return names.contains(arguments.get(0).string());
                        })},
                       {"size", names.size()}};
}

}  // namespace

WebGpuProfile::WebGpuProfile()
    : limits{{"maxBindGroups", 4},
             {"maxBindingsPerBindGroup", 1000},
             {"maxBufferSize", 256 << 20},
             {"maxComputeInvocationsPerWorkgroup", 256},
             {"maxComputeWorkgroupSizeX", 256},
             {"maxComputeWorkgroupSizeY", 256},
             {"maxComputeWorkgroupSizeZ", 64},
             {"maxComputeWorkgroupStorageSize", 16384},
             {"maxComputeWorkgroupsPerDimension", 65535},
             {"maxStorageBufferBindingSize", 128 << 20},
             // WebGPU promises 8, but Hugging Face's loader counts on 10.
             {"maxStorageBuffersPerShaderStage", 10},
             {"maxUniformBufferBindingSize", 65536},
             {"maxUniformBuffersPerShaderStage", 12},
             {"minStorageBufferOffsetAlignment", 256},
             {"minUniformBufferOffsetAlignment", 256}} {}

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
  require<Unsupported>(gpu != nullptr, "kernel packages are WGSL, and need the device webgpu; got {}", device.info().name);
  return *gpu;
}

jinja::Value package::device_namespace(const WebGpuProfile& profile) {
  jinja::Object limits;
  for (const auto& [name, value] : profile.limits) limits.set(name, value);
  jinja::Object adapter{{"vendor", profile.vendor},
                        {"architecture", profile.architecture},
                        {"isFallbackAdapter", profile.is_fallback_adapter}};
  if (profile.subgroup_min_size > 0) adapter.set("subgroupMinSize", profile.subgroup_min_size);
  if (profile.subgroup_max_size > 0) adapter.set("subgroupMaxSize", profile.subgroup_max_size);
  return jinja::Object{{"features", as_set(profile.features)},
                       {"wgslLanguageFeatures", as_set(profile.language_features)},
                       {"limits", limits},
                       {"adapterInfo", adapter}};
}

}  // namespace treadle
