#include "device/levelzero/adapter.h"

#include <algorithm>

#include "base/error.h"

namespace treadle::device::levelzero {
namespace {

/// The one width that every Intel GPU has.
constexpr uint32_t common_subgroup_width = 16;

/// Asks for the count, and then for that many.
template <class Item, class... Owner>
std::vector<Item> list(const Item& blank, auto query, Owner... owner) {
  uint32_t count = 0;
  check(query(owner..., &count, nullptr), "describing the GPUs");
  std::vector<Item> items(count, blank);
  check(query(owner..., &count, items.data()), "describing the GPUs");
  return items;
}

void add_capabilities(Adapter& adapter) {
  ze_device_compute_properties_t compute{ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
  ze_device_module_properties_t module{ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
  check(api().zeDeviceGetComputeProperties(adapter.device, &compute), "describing the GPU");
  check(api().zeDeviceGetModuleProperties(adapter.device, &module), "describing the GPU");
  const ze_device_properties_t& properties = adapter.properties;
  const bool has_subgroups =
      std::ranges::count(std::span(compute.subGroupSizes, compute.numSubGroupSizes), common_subgroup_width) != 0;
  adapter.has_float16 = (module.flags & ZE_DEVICE_MODULE_FLAG_FP16) != 0;
  adapter.max_workgroups = compute.maxGroupCountX;
  adapter.capabilities = {
      .compute_units = static_cast<int>(std::max(properties.numSlices * properties.numSubslicesPerSlice, 1U)),
      .max_workgroup_size = static_cast<int>(std::min({compute.maxTotalGroupSize, compute.maxGroupSizeX, 1024U})),
      .max_shared_bytes = compute.maxSharedLocalMemory,
      // Half of the arguments are left to scalars.
      .max_buffers = static_cast<int>(module.maxArgumentsSize / sizeof(uint64_t) / 2),
      .max_buffer_bytes = static_cast<int64_t>(properties.maxMemAllocSize) / buffer_alignment * buffer_alignment,
      .subgroup_width = has_subgroups ? static_cast<int>(common_subgroup_width) : 0,
      .float64 = (module.flags & ZE_DEVICE_MODULE_FLAG_FP64) != 0};
}

Description describe(const Adapter& adapter, size_t ordinal) {
  ze_driver_properties_t driver{ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
  check(api().zeDriverGetProperties(adapter.driver, &driver), "describing the driver");
  Description description{.name = formatted("levelzero:{}", ordinal),
                          .product = adapter.properties.name,
                          .driver = formatted("Level Zero driver {:#x}", driver.driverVersion)};
  for (const auto& memory : list(ze_device_memory_properties_t{ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES},
                                 api().zeDeviceGetMemoryProperties, adapter.device))
    description.memory_bytes += static_cast<int64_t>(memory.totalSize);
  return description;
}

std::optional<uint32_t> find_compute_queues(ze_device_handle_t device) {
  const auto groups = list(ze_command_queue_group_properties_t{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES},
                           api().zeDeviceGetCommandQueueGroupProperties, device);
  for (uint32_t i = 0; i < groups.size(); ++i) {
    if ((groups[i].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE) != 0) return i;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Adapter> find_adapters() {
  std::vector<Adapter> adapters;
  for (const ze_driver_handle_t driver : list(ze_driver_handle_t{}, api().zeDriverGet)) {
    for (const ze_device_handle_t device : list(ze_device_handle_t{}, api().zeDeviceGet, driver)) {
      Adapter adapter{driver, device};
      check(api().zeDeviceGetProperties(device, &adapter.properties), "describing the GPU");
      const std::optional<uint32_t> queue_group = find_compute_queues(device);
      if (adapter.properties.type != ZE_DEVICE_TYPE_GPU || !queue_group) continue;
      adapter.queue_group = *queue_group;
      adapter.description = describe(adapter, adapters.size());
      add_capabilities(adapter);
      adapters.push_back(std::move(adapter));
    }
  }
  require<Unsupported>(!adapters.empty(), "Level Zero sees no GPU; check ZE_AFFINITY_MASK");
  return adapters;
}

}  // namespace treadle::device::levelzero
