#pragma once

#include <vector>

#include "device/device.h"
#include "device/webgpu/api.h"

namespace treadle::device::webgpu {

struct Features {
  bool float16 = false;
  bool int64 = false;
  bool float64 = false;
  bool subgroups = false;
  bool timestamps = false;

  /// As wgpu numbers them.
  std::vector<uint32_t> list() const;
};

struct Adapter {
  api::Adapter handle = nullptr;
  Description description;
  Features features;
  api::Limits limits{};
  uint32_t vendor_id = 0;
  bool is_vulkan = false;
  bool is_discrete = false;
};

/// Discrete GPUs first, and software last. Throws `Unsupported` if there are none.
const std::vector<Adapter>& adapters();

/// What WebGPU guarantees.
const api::Limits& default_limits();

/// The narrowest subgroups that a GPU may give a shader. wgpu neither reports their width nor lets it be fixed.
int least_subgroup_width(const Adapter& gpu);
int greatest_subgroup_width(const Adapter& gpu);

/// As browsers spell it; empty for a vendor that is not known here.
std::string_view vendor_name(const Adapter& gpu);
uint32_t vendor_id_of(std::string_view name);

}  // namespace treadle::device::webgpu
