#include "device/registry.h"

namespace treadle::device {

std::span<const Backend> backends() {
  static const std::vector<Backend> all{};
  return all;
}

}  // namespace treadle::device
