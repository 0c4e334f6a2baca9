#include "device/cpu/device.h"
#include "device/cuda/backend.h"
#include "device/registry.h"

namespace treadle::device {

std::span<const Backend> backends() {
  static const std::vector<Backend> all{
      cuda::backend(),
      {"cpu", cpu::enumerate, cpu::open},
  };
  return all;
}

}  // namespace treadle::device
