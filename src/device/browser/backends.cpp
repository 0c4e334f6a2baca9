#include "base/error.h"
#include "device/cpu/check/device.h"
#include "device/cpu/device.h"
#include "device/registry.h"
#include "device/webgpu/backend.h"

namespace treadle::device {

std::span<const Backend> backends() {
  static const std::vector<Backend> all{webgpu::backend(), {"cpu", cpu::enumerate, cpu::open}};
  return all;
}

std::shared_ptr<Device> cpu::open_checking_device(Settings& /*settings*/) {
  fail<Unsupported>("the browser's build has no checking mode");
}

}  // namespace treadle::device
