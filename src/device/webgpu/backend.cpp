#include "device/webgpu/backend.h"

#include "base/error.h"
#include "device/webgpu/webgpu_device.h"

namespace treadle::device::webgpu {
namespace {

std::vector<Description> enumerate() {
  std::vector<Description> descriptions;
  for (const Adapter& adapter : adapters()) descriptions.push_back(adapter.description);
  return descriptions;
}

std::shared_ptr<Device> open_adapter(int ordinal, Settings& settings) {
  const std::optional<std::string> limits = settings.take("limits");
  require(!limits || limits == "default", "limits can only be 'default', got '{}'", limits.value_or(""));
  return WebGpuDevice::open(adapters().at(ordinal), {limits.has_value(), settings.take("shaders").value_or("")});
}

}  // namespace

Backend backend() { return {"webgpu", enumerate, open_adapter}; }

}  // namespace treadle::device::webgpu
