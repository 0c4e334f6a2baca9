#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

namespace treadle::device::vulkan {

// What is newer than Debian 12's headers.

struct MatrixFeatures {
  VkStructureType sType = static_cast<VkStructureType>(1000506000);
  void* pNext = nullptr;
  VkBool32 cooperativeMatrix = VK_FALSE;
  VkBool32 cooperativeMatrixRobustBufferAccess = VK_FALSE;
};

struct Bfloat16Features {
  VkStructureType sType = static_cast<VkStructureType>(1000141000);
  void* pNext = nullptr;
  VkBool32 shaderBFloat16Type = VK_FALSE;
  VkBool32 shaderBFloat16DotProduct = VK_FALSE;
  VkBool32 shaderBFloat16CooperativeMatrix = VK_FALSE;
};

struct MatrixProperties {
  static constexpr uint32_t float16 = 0;
  static constexpr uint32_t float32 = 1;
  static constexpr uint32_t bfloat16 = 1000141000;
  static constexpr uint32_t subgroup_scope = 3;

  VkStructureType sType = static_cast<VkStructureType>(1000506001);
  void* pNext = nullptr;
  uint32_t MSize = 0, NSize = 0, KSize = 0;
  uint32_t AType = 0, BType = 0, CType = 0, ResultType = 0;
  VkBool32 saturatingAccumulation = VK_FALSE;
  uint32_t scope = 0;
};

struct LayerSetting {
  const char* pLayerName;
  const char* pSettingName;
  uint32_t type;  ///< 0 for VkBool32.
  uint32_t valueCount;
  const void* pValues;
};

struct LayerSettings {
  VkStructureType sType = static_cast<VkStructureType>(1000496000);
  const void* pNext = nullptr;
  uint32_t settingCount = 0;
  const LayerSetting* pSettings = nullptr;
};

using PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR = VkResult(VKAPI_PTR*)(VkPhysicalDevice, uint32_t*,
                                                                                   MatrixProperties*);

// clang-format off
#define TREADLE_VULKAN_FUNCTIONS(X) \
  X(AllocateCommandBuffers) X(AllocateDescriptorSets) X(AllocateMemory) X(BeginCommandBuffer) X(BindBufferMemory) \
  X(CmdBindDescriptorSets) X(CmdBindPipeline) X(CmdCopyBuffer) X(CmdDispatch) X(CmdFillBuffer) X(CmdPipelineBarrier) \
  X(CmdPushConstants) X(CmdResetQueryPool) X(CmdWriteTimestamp) X(CreateBuffer) X(CreateCommandPool) \
  X(CreateComputePipelines) X(CreateDebugUtilsMessengerEXT) X(CreateDescriptorPool) X(CreateDescriptorSetLayout) \
  X(CreateDevice) X(CreatePipelineCache) X(CreatePipelineLayout) X(CreateQueryPool) X(CreateSemaphore) \
  X(CreateShaderModule) X(DestroyBuffer) X(DestroyCommandPool) X(DestroyDescriptorPool) \
  X(DestroyDescriptorSetLayout) X(DestroyDevice) X(DestroyPipeline) X(DestroyPipelineCache) X(DestroyPipelineLayout) \
  X(DestroyQueryPool) X(DestroySemaphore) X(DestroyShaderModule) X(EndCommandBuffer) \
  X(EnumerateDeviceExtensionProperties) X(EnumeratePhysicalDevices) X(FreeMemory) X(GetBufferMemoryRequirements) \
  X(GetDeviceQueue) X(GetPhysicalDeviceCooperativeMatrixPropertiesKHR) X(GetPhysicalDeviceFeatures2) \
  X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) \
  X(GetPhysicalDeviceQueueFamilyProperties) X(GetPipelineCacheData) X(GetQueryPoolResults) \
  X(GetSemaphoreCounterValue) X(MapMemory) X(QueueSubmit) X(QueueWaitIdle) X(ResetCommandPool) \
  X(ResetDescriptorPool) X(UpdateDescriptorSets) X(WaitSemaphores)
// clang-format on

/// The loader's functions. Those of an extension that is not enabled are null.
struct Api {
#define TREADLE_DECLARE(name) PFN_vk##name name = nullptr;
  TREADLE_VULKAN_FUNCTIONS(TREADLE_DECLARE)
#undef TREADLE_DECLARE
};

}  // namespace treadle::device::vulkan
