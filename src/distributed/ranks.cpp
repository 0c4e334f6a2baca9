#include <algorithm>

#include "base/error.h"
#include "distributed/world.h"

namespace treadle::distributed {

int rank() { return World::get() != nullptr ? World::get()->rank() : 0; }
int size() { return World::get() != nullptr ? World::get()->size() : 1; }
int local_rank() { return World::get() != nullptr ? World::get()->local_rank() : 0; }

void barrier() {
  if (World::get() != nullptr) World::get()->barrier();
}

Device local_device(std::string_view name) {
  const std::string given = name.empty() ? environment("TREADLE_DEVICE").value_or("auto") : std::string(name);
  const size_t settings = std::min(given.find(','), given.size());
  if (local_rank() == 0 || given.find(':') < settings) return Device(given);
  std::vector<DeviceInfo> devices = list_devices();
  std::string backend = given.starts_with("auto") ? Device(given).info().name : given;
  backend.erase(std::min(backend.find_first_of(":,"), backend.size()));
  std::erase_if(devices,
                [&](const DeviceInfo& info) { return info.is_software || !info.name.starts_with(backend + ":"); });
  return Device(devices.empty() ? given : devices[local_rank() % devices.size()].name + given.substr(settings));
}

}  // namespace treadle::distributed
