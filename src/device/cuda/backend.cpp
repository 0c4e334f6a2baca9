#include "device/cuda/backend.h"

#include "base/error.h"
#include "device/cuda/device.h"

namespace treadle::device::cuda {
namespace {

Description describe(int ordinal) {
  int device = 0;
  std::array<char, 256> product{};
  size_t memory_bytes = 0;
  check(driver().cuDeviceGet(&device, ordinal), "finding the GPU");
  check(driver().cuDeviceGetName(product.data(), product.size(), device), "describing the GPU");
  check(driver().cuDeviceTotalMem_v2(&memory_bytes, device), "describing the GPU");
  return {.name = formatted("cuda:{}", ordinal),
          .product = product.data(),
          .driver = formatted("CUDA {}.{}", driver().version / 1000, driver().version % 1000 / 10),
          .memory_bytes = static_cast<int64_t>(memory_bytes)};
}

std::vector<Description> enumerate() {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "counting GPUs");
  require<Unsupported>(count > 0, "the NVIDIA driver sees no GPU; check CUDA_VISIBLE_DEVICES");
  std::vector<Description> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) devices.push_back(describe(ordinal));
  return devices;
}

/// From sm_90 on, an architecture has features that later ones lack, so no other GPU can stand in for it.
int parse_architecture(std::string_view text, int own) {
  const int newest_portable = std::min(own, 89);
  for (int sm = ptx::oldest_sm; sm <= own; ++sm) {
    if (text == formatted("sm_{}", sm) && (sm <= newest_portable || sm == own)) return sm;
  }
  fail("arch must be from sm_{} to sm_{}, or this GPU's sm_{}, got '{}'", ptx::oldest_sm, newest_portable, own, text);
}

std::shared_ptr<Device> open_device(int ordinal, Settings& settings) {
  ptx::Target target{.sm = compute_capability(ordinal)};
  if (const auto architecture = settings.take("arch")) target.sm = parse_architecture(*architecture, target.sm);
  target.allow_overlap = settings.take_integer("overlap") != 0;
  return std::make_shared<CudaDevice>(describe(ordinal), ordinal, target);
}

}  // namespace

Backend backend() { return {"cuda", enumerate, open_device}; }

}  // namespace treadle::device::cuda
