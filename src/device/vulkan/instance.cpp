#include "device/vulkan/instance.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/system.h"

namespace treadle::device::vulkan {
namespace {

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";
constexpr const char* no_driver =
    "the Vulkan loader found no device; install your GPU's Vulkan driver (mesa-vulkan-drivers for AMD and Intel on "
    "Debian), or name its manifest in VK_DRIVER_FILES";

PFN_vkGetInstanceProcAddr open_loader() {
  try {
    PFN_vkGetInstanceProcAddr find = nullptr;
    SharedLibrary(environment("TREADLE_VULKAN_LIBRARY").value_or("libvulkan.so.1")).bind(find, "vkGetInstanceProcAddr");
    return find;
  } catch (const Unsupported& error) {
    fail<Unsupported>(
        "the Vulkan loader is missing ({}); install it (libvulkan1 on Debian), or name it in "
        "TREADLE_VULKAN_LIBRARY",
        error.what());
  }
}

VkInstance create_instance(PFN_vkGetInstanceProcAddr find, bool validated) {
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Treadle", .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};

  const VkBool32 on = VK_TRUE;
  const VkBool32 off = VK_FALSE;
  const std::array switches{LayerSetting{validation_layer, "validate_sync", 0, 1, &on},
                            LayerSetting{validation_layer, "syncval_shader_accesses_heuristic", 0, 1, &on},
                            LayerSetting{validation_layer, "check_shaders_caching", 0, 1, &off},
                            LayerSetting{validation_layer, "enable_message_limit", 0, 1, &off}};
  const LayerSettings settings{.settingCount = switches.size(), .pSettings = switches.data()};
  // Older loaders refuse VK_EXT_layer_settings by name, and the layer reads the settings without it.
  const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME};
  if (validated) {
    info.pNext = &settings;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &validation_layer;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
  }

  VkInstance instance = VK_NULL_HANDLE;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(VK_NULL_HANDLE, "vkCreateInstance"));
  const VkResult result = create(&info, nullptr, &instance);
  require<Unsupported>(result != VK_ERROR_LAYER_NOT_PRESENT,
                       "the setting 'validate' needs {} 1.3.275 or later; install it and name its manifest's folder in "
                       "VK_ADD_LAYER_PATH",
                       validation_layer);
  require<Unsupported>(result == VK_SUCCESS, no_driver);
  return instance;
}

int preference(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return 0;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return 1;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return 3;
    default: return 2;
  }
}

}  // namespace

void check(VkResult result, std::string_view doing) {
  switch (result) {
    case VK_SUCCESS: return;
    case VK_ERROR_DEVICE_LOST:
      fail<DeviceLost>(
          "the Vulkan device was lost while {}: a kernel faulted or outlasted the system's watchdog, or the "
          "driver was reset; open the device again, and try smaller inputs",
          doing);
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_MEMORY_MAP_FAILED:
      fail<OutOfMemory>("the Vulkan driver ran out of memory while {}; free some tensors, or use smaller inputs",
                        doing);
    default:
      fail<Unsupported>("the Vulkan driver failed with error {} while {}; update it, or use another device",
                        static_cast<int>(result), doing);
  }
}

Instance& Instance::get(bool validated) {
  static std::mutex mutex;
  static std::array<Instance*, 2> instances{};
  const std::lock_guard lock(mutex);
  Instance*& instance = instances[validated ? 1 : 0];
  if (instance == nullptr) instance = new Instance(validated);
  require<Unsupported>(!instance->physical_devices_.empty(), no_driver);
  return *instance;
}

Instance::Instance(bool validated) {
  const PFN_vkGetInstanceProcAddr find = open_loader();
  const VkInstance instance = create_instance(find, validated);
#define TREADLE_BIND(name) api_.name = reinterpret_cast<decltype(api_.name)>(find(instance, "vk" #name));
  TREADLE_VULKAN_FUNCTIONS(TREADLE_BIND)
#undef TREADLE_BIND
  require<Unsupported>(api_.WaitSemaphores != nullptr, "the Vulkan loader is older than 1.2; update it");
  find_physical_devices(instance);
  if (!validated) return;

  const VkDebugUtilsMessengerCreateInfoEXT listener{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                    .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                                       VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                    .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                    .pfnUserCallback = collect_report,
                                                    .pUserData = this};
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  check(api_.CreateDebugUtilsMessengerEXT(instance, &listener, nullptr, &messenger), "starting validation");
}

void Instance::find_physical_devices(VkInstance instance) {
  physical_devices_ = list_of<VkPhysicalDevice>(api_.EnumeratePhysicalDevices, instance);
  std::ranges::stable_sort(physical_devices_, {}, [&](VkPhysicalDevice device) {
    VkPhysicalDeviceProperties properties;
    api_.GetPhysicalDeviceProperties(device, &properties);
    return preference(properties.deviceType);
  });
}

VkBool32 Instance::collect_report(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                                  const VkDebugUtilsMessengerCallbackDataEXT* report, void* self) {
  auto& instance = *static_cast<Instance*>(self);
  const std::lock_guard lock(instance.mutex_);
  instance.reports_ += formatted("\n{}", report->pMessage);
  return VK_FALSE;
}

void Instance::raise_reports() {
  const std::lock_guard lock(mutex_);
  if (!reports_.empty()) fail<InternalError>("the Vulkan validation layer reported:{}", std::exchange(reports_, {}));
}

}  // namespace treadle::device::vulkan
