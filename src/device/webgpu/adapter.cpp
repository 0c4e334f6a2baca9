#include "device/webgpu/adapter.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "device/webgpu/library.h"

namespace treadle::device::webgpu {
namespace {

enum Vendor : uint16_t { amd = 0x1002, apple = 0x106B, nvidia = 0x10DE, intel = 0x8086 };

struct VendorName {
  uint32_t id;
  std::string_view name;
};

constexpr auto vendor_names =
    std::to_array<VendorName>({{amd, "amd"}, {apple, "apple"}, {nvidia, "nvidia"}, {intel, "intel"}});

void call(FunctionRef<void()> body) {
  require<Unsupported>(survives_panic(body), "wgpu-native failed while listing adapters; update the graphics driver");
}

Features features_of(api::Adapter handle) {
  const auto has = [&](uint32_t feature) { return wgpu().AdapterHasFeature(handle, feature) != 0; };
  return {.float16 = has(api::feature::float16),
          .int64 = has(api::feature::int64),
          .float64 = has(api::feature::float64) && has(api::feature::int64),
          .subgroups = has(api::feature::subgroups) && has(api::feature::subgroup_barrier),
          .timestamps = has(api::feature::timestamps)};
}

Adapter describe(api::Adapter handle) {
  Adapter adapter{handle};
  api::AdapterInfo info{};
  call([&] {
    wgpu().AdapterGetInfo(handle, &info);
    wgpu().AdapterGetLimits(handle, &adapter.limits);
    adapter.features = features_of(handle);
  });
  adapter.description = {.product = std::string(info.device.view()),
                         .driver = formatted("{} on {} {}", wgpu().name, info.vendor.view(), info.description.view()),
                         .is_software = info.type == api::adapter_type::cpu};
  adapter.vendor_id = info.vendor_id;
  adapter.is_vulkan = info.backend == api::vulkan_backend;
  adapter.is_discrete = info.type == api::adapter_type::discrete;
  wgpu().AdapterInfoFreeMembers(info);
  return adapter;
}

std::vector<Adapter> find_adapters() {
  const api::Library& library = wgpu();
  // OpenGL is left out: it repeats a GPU that is already listed, with fewer features.
  const api::InstanceExtras extras{{nullptr, api::instance_extras_type}, api::backends_vulkan_metal_dx12};
  const api::InstanceDescriptor descriptor{&extras};
  api::Instance instance = nullptr;
  size_t count = 0;
  call([&] {
    instance = library.CreateInstance(&descriptor);
    count = library.InstanceEnumerateAdapters(instance, nullptr, nullptr);
  });
  std::vector<api::Adapter> handles(count);
  if (count > 0) call([&] { library.InstanceEnumerateAdapters(instance, nullptr, handles.data()); });

  std::vector<Adapter> found;
  for (const api::Adapter handle : handles) found.push_back(describe(handle));
  std::ranges::stable_sort(found, {}, [](const Adapter& adapter) {
    return std::pair(adapter.description.is_software, !adapter.is_discrete);
  });
  for (size_t i = 0; i < found.size(); ++i) found[i].description.name = formatted("webgpu:{}", i);
  return found;
}

}  // namespace

std::vector<uint32_t> Features::list() const {
  std::vector<uint32_t> numbers;
  if (float16) numbers.push_back(api::feature::float16);
  if (int64) numbers.push_back(api::feature::int64);
  if (float64) numbers.push_back(api::feature::float64);
  if (subgroups) numbers.insert(numbers.end(), {api::feature::subgroups, api::feature::subgroup_barrier});
  if (timestamps) numbers.push_back(api::feature::timestamps);
  return numbers;
}

const std::vector<Adapter>& adapters() {
  // Never destroyed: drivers may already be gone when static objects are.
  static const auto* const all = new std::vector(find_adapters());
  require<Unsupported>(!all->empty(),
                       "wgpu-native found no adapter; install the Vulkan loader (libvulkan1) and your GPU's Vulkan "
                       "driver, or set VK_DRIVER_FILES to a driver's manifest");
  return *all;
}

const api::Limits& default_limits() {
  static const api::Limits defaults = [] {
    api::Limits limits;
    // All ones means "not given". wgpu then takes its own defaults, so those that matter are spelt out.
    std::memset(&limits, 0xFF, sizeof limits);
    limits.next = nullptr;
    limits.storage_buffers = 8;
    limits.storage_binding_bytes = 128 << 20;
    limits.buffer_bytes = 256 << 20;
    limits.workgroup_bytes = 16384;
    limits.workgroup_invocations = 256;
    limits.workgroup_size_x = 256;
    limits.workgroup_size_y = 256;
    limits.workgroup_size_z = 64;
    return limits;
  }();
  return defaults;
}

int least_subgroup_width(const Adapter& gpu) {
  switch (gpu.vendor_id) {
    case amd:
    case apple:
    case nvidia: return 32;
    case intel: return 8;
    default: return 4;
  }
}

int greatest_subgroup_width(const Adapter& gpu) {
  return gpu.vendor_id == amd ? 64 : vendor_name(gpu).empty() ? 128 : 32;
}

std::string_view vendor_name(const Adapter& gpu) {
  const auto found = std::ranges::find(vendor_names, gpu.vendor_id, &VendorName::id);
  return found != vendor_names.end() ? found->name : "";
}

uint32_t vendor_id_of(std::string_view name) {
  const auto found = std::ranges::find(vendor_names, name, &VendorName::name);
  return found != vendor_names.end() ? found->id : 0;
}

}  // namespace treadle::device::webgpu
