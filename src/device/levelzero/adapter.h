#pragma once

#include "device/device.h"
#include "device/levelzero/loader.h"

namespace treadle::device::levelzero {

/// A GPU, and what it offers.
struct Adapter {
  ze_driver_handle_t driver = nullptr;
  ze_device_handle_t device = nullptr;
  /// With this structure type, the timer's resolution is in ticks a second.
  ze_device_properties_t properties{.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2, .type = ZE_DEVICE_TYPE_GPU};
  uint32_t queue_group = 0;  ///< One that computes.
  bool has_float16 = false;
  int64_t max_workgroups = 0;
  Description description;
  ir::Capabilities capabilities;
};

/// By ordinal.
std::vector<Adapter> find_adapters();

}  // namespace treadle::device::levelzero
