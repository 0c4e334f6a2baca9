#include "device/cpu/device.h"
#include "device/cuda/backend.h"
#include "device/hip/backend.h"
#include "device/levelzero/backend.h"
#include "device/metal/backend.h"
#include "device/registry.h"
#include "device/vulkan/backend.h"
#include "device/webgpu/backend.h"

namespace treadle::device {

std::span<const Backend> backends() {
  static const std::vector<Backend> all{
      cuda::backend(),
      {"vulkan", vulkan::enumerate, vulkan::open},
      webgpu::backend(),
      hip::backend(),
      levelzero::backend(),
      metal::backend(),
      {"cpu", cpu::enumerate, cpu::open},
  };
  return all;
}

}  // namespace treadle::device
