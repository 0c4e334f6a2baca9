#include "device/vulkan/backend.h"

#include "base/error.h"
#include "device/vulkan/device.h"
#include "device/vulkan/probes.h"

namespace treadle::device::vulkan {

std::vector<Description> enumerate() {
  const Instance& instance = Instance::get(false);
  std::vector<Description> devices;
  for (int ordinal = 0; ordinal < std::ssize(instance.physical_devices()); ++ordinal)
    devices.push_back(describe(instance, ordinal));
  return devices;
}

std::shared_ptr<Device> open(int ordinal, Settings& settings) {
  Instance& instance = Instance::get(settings.take("validate").has_value());
  Adapter examined = examine(instance, ordinal, settings.take("minimal").has_value());
  examined.queue_family = settings.take_integer("queue").value_or(examined.queue_family);
  const auto context = std::make_shared<Context>(instance, std::move(examined));
  std::shared_ptr<Device> device = create_device(context);
  Adapter& adapter = context->adapter;
  require<Unsupported>(adapter.driver != VK_DRIVER_ID_MESA_LLVMPIPE || finishes_long_loops(*device),
                       "this lavapipe ({}) ends loops after 65,535 iterations, which gives wrong results; use Mesa 26 "
                       "or later, such as conda-forge's mesa-lavapipe",
                       adapter.description.driver);
  if (adapter.driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY && !adapter.capabilities.matrix_shapes.empty()) {
    // The probe reads elements, which only this lets it do.
    adapter.capabilities.known_fragment_layout = true;
    adapter.target.fragment_orders = find_fragment_orders(*device);
    adapter.capabilities.known_fragment_layout = !adapter.target.fragment_orders.empty();
  }
  return device;
}

}  // namespace treadle::device::vulkan
