#include "device/vulkan/context.h"

namespace treadle::device::vulkan {

Context::Context(Instance& instance, Adapter chosen)
    : api(instance.api()), adapter(std::move(chosen)), instance_(instance) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = adapter.features.chain(),
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(adapter.features.extensions.size()),
                                .ppEnabledExtensionNames = adapter.features.extensions.data()};
  check(api.CreateDevice(adapter.handle, &info, nullptr, &device), "opening the device");
  watch_for_exit();
}

Context::~Context() {
  if (!is_exiting()) api.DestroyDevice(device, nullptr);
}

void Context::check(VkResult result, std::string_view doing) const {
  instance_.raise_reports();
  vulkan::check(result, doing);
}

}  // namespace treadle::device::vulkan
