#include "package/call/profile.h"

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
