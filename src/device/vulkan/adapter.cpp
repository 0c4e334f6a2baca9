#include "device/vulkan/adapter.h"

#include <algorithm>
#include <limits>

#include "base/error.h"

namespace treadle::device::vulkan {
namespace {

constexpr const char* shared_layout_extension = VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME;
constexpr const char* float_atomics_extension = VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME;
constexpr const char* matrix_extension = "VK_KHR_cooperative_matrix";
constexpr const char* bfloat16_extension = "VK_KHR_shader_bfloat16";

/// Shaders index with signed 32-bit integers.
constexpr int64_t addressable_bytes = int64_t{1} << 31;

template <class Structure>
void link(void*& head, Structure& structure) {
  structure.pNext = head;
  head = &structure;
}

/// All that the driver says of a device.
struct Survey {
  std::vector<VkExtensionProperties> extensions;
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in.
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan13Properties v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};

  Survey(const Api& api, VkPhysicalDevice device)
      : extensions(list_of<VkExtensionProperties>(api.EnumerateDeviceExtensionProperties, device, nullptr)) {
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    link(all.pNext, v11);
    link(all.pNext, v12);
    link(all.pNext, v13);
    if (has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) link(all.pNext, nvidia);
    if (has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) link(all.pNext, amd);
    api.GetPhysicalDeviceProperties2(device, &all);
  }

  bool has(std::string_view name) const {
    return std::ranges::any_of(extensions, [&](const auto& extension) { return extension.extensionName == name; });
  }
};

std::string version_of(const VkPhysicalDeviceProperties& properties) {
  return formatted("Vulkan {}.{}", VK_API_VERSION_MAJOR(properties.apiVersion),
                   VK_API_VERSION_MINOR(properties.apiVersion));
}

/// What every Vulkan 1.3 device has.
Features required_features() {
  Features features;
  features.v12.timelineSemaphore = features.v12.vulkanMemoryModel = VK_TRUE;
  features.v13.subgroupSizeControl = features.v13.computeFullSubgroups = VK_TRUE;
  return features;
}

void add_optional_features(const Api& api, const Survey& survey, Adapter& adapter) {
  Features offered;
  for (const char* name : {shared_layout_extension, float_atomics_extension, matrix_extension, bfloat16_extension}) {
    if (survey.has(name)) offered.extensions.push_back(name);
  }
  api.GetPhysicalDeviceFeatures2(adapter.handle, offered.chain());

  Features& used = adapter.features;
  used.extensions = offered.extensions;
  used.shared_layout = offered.shared_layout;
  used.float_atomics = offered.float_atomics;
  used.matrix.cooperativeMatrix = offered.matrix.cooperativeMatrix;
  used.bfloat16 = offered.bfloat16;
  VkPhysicalDeviceFeatures& core = used.core.features;
  core.shaderInt16 = offered.core.features.shaderInt16;
  core.shaderInt64 = offered.core.features.shaderInt64;
  core.shaderFloat64 = offered.core.features.shaderFloat64;
  used.v11.storageBuffer16BitAccess = offered.v11.storageBuffer16BitAccess;
  used.v12.storageBuffer8BitAccess = offered.v12.storageBuffer8BitAccess;
  used.v12.shaderInt8 = offered.v12.shaderInt8;
  used.v12.shaderFloat16 = offered.v12.shaderFloat16;

  spirv::Target& target = adapter.target;
  // With 16 lanes, lavapipe crashes on 64-bit arithmetic and on its matrices.
  target.int64 = core.shaderInt64 && (adapter.driver != VK_DRIVER_ID_MESA_LLVMPIPE || survey.v11.subgroupSize <= 8);
  target.small_types = core.shaderInt16 && used.v12.shaderInt8 && used.v12.shaderFloat16 &&
                       used.v11.storageBuffer16BitAccess && used.v12.storageBuffer8BitAccess;
  target.shared_views = used.shared_layout.workgroupMemoryExplicitLayout8BitAccess &&
                        used.shared_layout.workgroupMemoryExplicitLayout16BitAccess;
  target.long_grids = adapter.properties.limits.maxComputeWorkGroupCount[0] >= std::numeric_limits<int32_t>::max();
  target.push_constant_bytes = static_cast<int>(adapter.properties.limits.maxPushConstantsSize);
  adapter.capabilities.float64 = core.shaderFloat64 && target.int64;
  adapter.capabilities.float_atomics =
      used.float_atomics.shaderBufferFloat32AtomicAdd && used.float_atomics.shaderSharedFloat32AtomicAdd;
}

void add_float_controls(const VkPhysicalDeviceVulkan12Properties& offered, spirv::Target& target) {
  const auto widths = [](VkBool32 f16, VkBool32 f32, VkBool32 f64, VkShaderFloatControlsIndependence independence) {
    const int all = (f16 ? 16 : 0) | (f32 ? 32 : 0) | (f64 ? 64 : 0);
    if (independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL) return all;
    // Widths that are tied would all have to be named, even those that a kernel does not use.
    return independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY ? all & 32 : 0;
  };
  target.keeps_special_values =
      widths(offered.shaderSignedZeroInfNanPreserveFloat16, offered.shaderSignedZeroInfNanPreserveFloat32,
             offered.shaderSignedZeroInfNanPreserveFloat64, VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL);
  target.keeps_subnormals = widths(offered.shaderDenormPreserveFloat16, offered.shaderDenormPreserveFloat32,
                                   offered.shaderDenormPreserveFloat64, offered.denormBehaviorIndependence);
  target.rounds_to_even = widths(offered.shaderRoundingModeRTEFloat16, offered.shaderRoundingModeRTEFloat32,
                                 offered.shaderRoundingModeRTEFloat64, offered.roundingModeIndependence);
  // NVIDIA's driver rounds float32 to even unasked, and asking makes some kernels a third slower.
  if (offered.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY &&
      offered.roundingModeIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE)
    target.rounds_to_even &= ~32;
}

void add_subgroups(const Survey& survey, Adapter& adapter) {
  adapter.chooses_subgroup_width = survey.v13.minSubgroupSize != survey.v13.maxSubgroupSize;
  const bool is_steady =
      !adapter.chooses_subgroup_width || (survey.v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  if (!is_steady || (survey.v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) == 0) return;
  const uint32_t width =
      std::clamp(std::min(survey.v11.subgroupSize, 64U), survey.v13.minSubgroupSize, survey.v13.maxSubgroupSize);
  if (width < 4 || width > 64) return;
  ir::Capabilities& capabilities = adapter.capabilities;
  capabilities.subgroup_width = static_cast<int>(width);
  if (!adapter.chooses_subgroup_width) return;
  capabilities.max_workgroup_size = static_cast<int>(
      std::min<int64_t>(capabilities.max_workgroup_size, int64_t{survey.v13.maxComputeWorkgroupSubgroups} * width));
}

void add_matrix_shapes(const Api& api, Adapter& adapter) {
  if (!adapter.features.matrix.cooperativeMatrix || !adapter.target.small_types || !adapter.target.int64 ||
      adapter.capabilities.subgroup_width == 0) {
    return;
  }
  for (const auto& offer :
       list_of<MatrixProperties>(api.GetPhysicalDeviceCooperativeMatrixPropertiesKHR, adapter.handle)) {
    const bool is_bf16 = offer.AType == offer.bfloat16 && adapter.features.bfloat16.shaderBFloat16CooperativeMatrix;
    if ((offer.AType != offer.float16 && !is_bf16) || offer.BType != offer.AType || offer.CType != offer.float32 ||
        offer.ResultType != offer.float32 || offer.scope != offer.subgroup_scope) {
      continue;
    }
    adapter.capabilities.matrix_shapes.push_back({static_cast<int>(offer.MSize), static_cast<int>(offer.NSize),
                                                  static_cast<int>(offer.KSize), is_bf16 ? DType::bf16 : DType::f16});
  }
}

void add_limits(const Survey& survey, Adapter& adapter) {
  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  ir::Capabilities& capabilities = adapter.capabilities;
  adapter.max_allocation_bytes =
      static_cast<int64_t>(std::min<uint64_t>({survey.v11.maxMemoryAllocationSize, survey.v13.maxBufferSize,
                                               static_cast<uint64_t>(adapter.description.memory_bytes)}));
  capabilities.max_workgroup_size =
      static_cast<int>(std::min({limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0], 1024U}));
  capabilities.max_shared_bytes = limits.maxComputeSharedMemorySize;
  // One binding is kept for scalars that push constants cannot hold.
  capabilities.max_buffers = static_cast<int>(std::min(limits.maxPerStageDescriptorStorageBuffers, 64U)) - 1;
  capabilities.max_buffer_bytes =
      std::min({int64_t{limits.maxStorageBufferRange}, adapter.max_allocation_bytes, addressable_bytes}) &
      -buffer_alignment;
  if (const uint32_t units = survey.nvidia.shaderSMCount + survey.amd.activeComputeUnitCount; units != 0)
    capabilities.compute_units = static_cast<int>(units);
  // Vulkan promises none. NVIDIA's scheduler keeps a workgroup on its multiprocessor until it ends.
  capabilities.forward_progress = adapter.driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY && survey.nvidia.shaderSMCount != 0;
}

void choose_queue(const Api& api, Adapter& adapter) {
  const auto families = list_of<VkQueueFamilyProperties>(api.GetPhysicalDeviceQueueFamilyProperties, adapter.handle);
  const auto first_with = [&](VkQueueFlags abilities) {
    return std::ranges::find(families, abilities, [](const VkQueueFamilyProperties& family) {
      return family.queueFlags & (VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT);
    });
  };
  // A queue without graphics has less to drain at a barrier, and does not hold up the display.
  auto found = first_with(VK_QUEUE_COMPUTE_BIT);
  if (found == families.end()) found = first_with(VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT);
  require<Unsupported>(found != families.end(), "{} has no compute queue; use another device",
                       adapter.description.product);
  adapter.queue_family = static_cast<uint32_t>(found - families.begin());
  adapter.timestamp_bits = found->timestampValidBits;
}

}  // namespace

VkPhysicalDeviceFeatures2* Features::chain() {
  const auto has = [&](std::string_view name) { return std::ranges::count(extensions, name) != 0; };
  core.pNext = nullptr;
  link(core.pNext, v11);
  link(core.pNext, v12);
  link(core.pNext, v13);
  if (has(shared_layout_extension)) link(core.pNext, shared_layout);
  if (has(float_atomics_extension)) link(core.pNext, float_atomics);
  if (has(matrix_extension)) link(core.pNext, matrix);
  if (has(bfloat16_extension)) link(core.pNext, bfloat16);
  return &core;
}

Description describe(const Instance& instance, int ordinal) {
  const Api& api = instance.api();
  const VkPhysicalDevice device = instance.physical_devices().at(ordinal);
  VkPhysicalDeviceProperties properties;
  api.GetPhysicalDeviceProperties(device, &properties);
  Description description{.name = formatted("vulkan:{}", ordinal),
                          .product = properties.deviceName,
                          .driver = version_of(properties),
                          .is_software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU};
  if (properties.apiVersion >= VK_API_VERSION_1_3) {
    const Survey survey(api, device);
    description.driver = formatted("{} {}, {}", survey.v12.driverName, survey.v12.driverInfo, description.driver);
  }
  VkPhysicalDeviceMemoryProperties memory;
  api.GetPhysicalDeviceMemoryProperties(device, &memory);
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      description.memory_bytes = std::max(description.memory_bytes, static_cast<int64_t>(heap.size));
  }
  return description;
}

Adapter examine(const Instance& instance, int ordinal, bool minimal) {
  const Api& api = instance.api();
  Adapter adapter{.handle = instance.physical_devices().at(ordinal),
                  .description = describe(instance, ordinal),
                  .features = required_features(),
                  .is_minimal = minimal};
  api.GetPhysicalDeviceProperties(adapter.handle, &adapter.properties);
  api.GetPhysicalDeviceMemoryProperties(adapter.handle, &adapter.memory);
  require<Unsupported>(adapter.properties.apiVersion >= VK_API_VERSION_1_3,
                       "{} has {}, and Treadle needs 1.3; update its driver, or use the webgpu device",
                       adapter.description.product, version_of(adapter.properties));

  const Survey survey(api, adapter.handle);
  adapter.driver = survey.v12.driverID;
  adapter.target.exact_division = adapter.description.is_software;
  adapter.capabilities.slow_compiler = adapter.description.is_software;
  choose_queue(api, adapter);
  add_limits(survey, adapter);
  add_float_controls(survey.v12, adapter.target);
  if (minimal) {
    adapter.capabilities.forward_progress = false;
  } else {
    add_optional_features(api, survey, adapter);
    add_subgroups(survey, adapter);
    add_matrix_shapes(api, adapter);
  }
  return adapter;
}

}  // namespace treadle::device::vulkan
