#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "device/vulkan/api.h"

namespace treadle::device::vulkan {

/// Throws the error that a failed result stands for. `doing` completes "while ...".
void check(VkResult result, std::string_view doing);

/// The loader, with the drivers that it found. It lasts until the process ends, since drivers leave threads behind.
class Instance {
 public:
  /// One is shared by all plain devices, and one by all validated ones. Throws `Unsupported`.
  static Instance& get(bool validated);

  const Api& api() const { return api_; }
  /// Real GPUs come first, and discrete before integrated. Never empty.
  const std::vector<VkPhysicalDevice>& physical_devices() const { return physical_devices_; }

  /// Throws `InternalError` with what the validation layer has said since the last call, if anything.
  void raise_reports();

 private:
  explicit Instance(bool validated);
  void find_physical_devices(VkInstance instance);
  static VKAPI_ATTR VkBool32 VKAPI_CALL collect_report(VkDebugUtilsMessageSeverityFlagBitsEXT,
                                                       VkDebugUtilsMessageTypeFlagsEXT,
                                                       const VkDebugUtilsMessengerCallbackDataEXT* report, void* self);

  Api api_;
  std::vector<VkPhysicalDevice> physical_devices_;
  std::mutex mutex_;
  std::string reports_;
};

/// The list that a Vulkan function gives when it is called once for the count and once for the items.
template <class Item, class Function, class Owner, class... Arguments>
std::vector<Item> list_of(Function function, Owner owner, Arguments... arguments) {
  uint32_t count = 0;
  function(owner, arguments..., &count, nullptr);
  std::vector<Item> items(count);
  function(owner, arguments..., &count, items.data());
  items.resize(count);
  return items;
}

}  // namespace treadle::device::vulkan
