// Stands in for the part of libze_loader that describes GPUs and gives out their memory.
#include <algorithm>
#include <array>
#include <cstring>

#include "stand_ins/common/checks.h"
#include "stand_ins/common/memory.h"
#include "stand_ins/levelzero/gpu.h"

struct _ze_driver_handle_t {};
struct _ze_context_handle_t {};

namespace {

_ze_driver_handle_t the_driver;

std::array<_ze_device_handle_t, 3> gpus{{
    {"Stand-in", "", ZE_DEVICE_MODULE_FLAG_FP64, false},
    {"Stand-in for Arc", "dg2", ZE_DEVICE_MODULE_FLAG_FP16, true},
    {"Stand-in for Max", "pvc", ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64, true},
}};

/// With a count of 0, only the count is asked for.
template <class Item, class Fill>
ze_result_t give(uint32_t* count, Item* items, uint32_t available, Fill fill) {
  if (*count == 0 || *count > available) *count = available;
  for (uint32_t i = 0; items != nullptr && i < *count; ++i) fill(items[i], i);
  return ZE_RESULT_SUCCESS;
}

ze_result_t allocate_into(void** address, size_t bytes) {
  const auto held = stand_in::exclusively();
  return (*address = stand_in::allocate(bytes)) != nullptr ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
}

void expect_type(ze_structure_type_t given, ze_structure_type_t expected) {
  stand_in::expect(given == expected, stand_in::formatted("a structure has type {}, not {}", +given, +expected));
}

}  // namespace

ze_result_t zeInit(ze_init_flags_t) { return ZE_RESULT_SUCCESS; }

ze_result_t zeDriverGet(uint32_t* count, ze_driver_handle_t* drivers) {
  return give(count, drivers, 1, [](ze_driver_handle_t& driver, uint32_t) { driver = &the_driver; });
}

ze_result_t zeDriverGetProperties(ze_driver_handle_t, ze_driver_properties_t* properties) {
  expect_type(properties->stype, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
  properties->driverVersion = 1;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t, uint32_t* count, ze_device_handle_t* devices) {
  return give(count, devices, gpus.size(), [](ze_device_handle_t& device, uint32_t i) { device = &gpus.at(i); });
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t device, ze_device_properties_t* properties) {
  properties->type = ZE_DEVICE_TYPE_GPU;
  properties->maxMemAllocSize = stand_in::memory_bytes;
  properties->numSlices = properties->numSubslicesPerSlice = 2;
  properties->timerResolution = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 ? 1'000'000'000 : 1;
  properties->timestampValidBits = 36;
  std::strncpy(properties->name, device->name, ZE_MAX_DEVICE_NAME - 1);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetComputeProperties(ze_device_handle_t device, ze_device_compute_properties_t* properties) {
  expect_type(properties->stype, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
  properties->maxTotalGroupSize = properties->maxGroupSizeX = 1024;
  properties->maxGroupCountX = UINT32_MAX;
  properties->maxSharedLocalMemory = 64 << 10;
  properties->numSubGroupSizes = device->has_subgroups ? 2 : 0;
  std::ranges::copy(std::array{16U, 32U}, properties->subGroupSizes);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetModuleProperties(ze_device_handle_t device, ze_device_module_properties_t* properties) {
  expect_type(properties->stype, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
  properties->spirvVersionSupported = ZE_MAKE_VERSION(1, 2);
  properties->flags = device->types;
  properties->maxArgumentsSize = 1024;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t, uint32_t* count, ze_device_memory_properties_t* memories) {
  return give(count, memories, 1, [](ze_device_memory_properties_t& memory, uint32_t) {
    expect_type(memory.stype, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
    memory.totalSize = stand_in::memory_bytes;
  });
}

/// The first group only copies.
ze_result_t zeDeviceGetCommandQueueGroupProperties(ze_device_handle_t, uint32_t* count,
                                                   ze_command_queue_group_properties_t* groups) {
  return give(count, groups, 2, [](ze_command_queue_group_properties_t& group, uint32_t i) {
    expect_type(group.stype, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
    group.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    if (i == 1) group.flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
    group.numQueues = 1;
  });
}

ze_result_t zeContextCreate(ze_driver_handle_t, const ze_context_desc_t* description, ze_context_handle_t* context) {
  expect_type(description->stype, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
  *context = new _ze_context_handle_t;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextDestroy(ze_context_handle_t context) {
  delete context;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemAllocDevice(ze_context_handle_t, const ze_device_mem_alloc_desc_t* description, size_t bytes, size_t,
                             ze_device_handle_t, void** address) {
  expect_type(description->stype, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
  return allocate_into(address, bytes);
}

ze_result_t zeMemAllocHost(ze_context_handle_t, const ze_host_mem_alloc_desc_t* description, size_t bytes, size_t,
                           void** address) {
  expect_type(description->stype, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
  return allocate_into(address, bytes);
}

ze_result_t zeMemAllocShared(ze_context_handle_t, const ze_device_mem_alloc_desc_t*, const ze_host_mem_alloc_desc_t*,
                             size_t bytes, size_t, ze_device_handle_t, void** address) {
  return allocate_into(address, bytes);
}

ze_result_t zeMemFree(ze_context_handle_t, void* address) {
  const auto held = stand_in::exclusively();
  stand_in::release(address);
  return ZE_RESULT_SUCCESS;
}
