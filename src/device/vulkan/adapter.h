#pragma once

#include "codegen/spirv/spirv.h"
#include "device/device.h"
#include "device/vulkan/instance.h"

namespace treadle::device::vulkan {

/// The features that Treadle can use, as the structures that Vulkan takes.
struct Features {
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR shared_layout{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  MatrixFeatures matrix;
  Bfloat16Features bfloat16;
  std::vector<const char*> extensions;

  /// Links the structures of the core and of `extensions`. The chain lasts while this object stays in place.
  VkPhysicalDeviceFeatures2* chain();
};

/// A physical device, and how Treadle would use it.
struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  VkDriverId driver = VK_DRIVER_ID_MAX_ENUM;
  Description description;

  Features features;
  ir::Capabilities capabilities;
  spirv::Target target;
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;
  int64_t max_allocation_bytes = 0;
  bool chooses_subgroup_width = false;  ///< The width varies unless a pipeline asks for one.
  bool is_minimal = false;
};

Description describe(const Instance& instance, int ordinal);

/// With `minimal`, as if the device had no optional feature. Throws `Unsupported` for one that is too old.
Adapter examine(const Instance& instance, int ordinal, bool minimal);

}  // namespace treadle::device::vulkan
