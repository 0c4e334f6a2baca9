#include "device/cpu/device.h"
#include "device/registry.h"

namespace treadle::device {

std::span<const Backend> backends() {
  static const std::vector<Backend> all{
      {"cpu", cpu::enumerate, cpu::open},
  };
  return all;
}

}  // namespace treadle::device
