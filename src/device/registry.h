#pragma once

#include <map>

#include "device/device.h"

namespace treadle::device {

/// What follows a device's name after commas, such as `cuda:0,arch=sm_80` or `cpu,check`.
class Settings {
 public:
  Settings() = default;
  explicit Settings(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  /// These remove the setting. One that no back end has taken is an error.
  std::optional<std::string> take(const std::string& key);
  std::optional<int> take_integer(const std::string& key);

  const std::map<std::string, std::string>& remaining() const { return values_; }

 private:
  std::map<std::string, std::string> values_;
};

/// `auto` takes a back end only once it has passed `treadle selftest` on real hardware.
enum class Choice : uint8_t { automatic, by_name_only };

struct Backend {
  std::string_view name;
  /// Its devices by ordinal. Throws `Unsupported`, with the cause and the remedy, if there are none.
  std::vector<Description> (*enumerate)();
  std::shared_ptr<Device> (*open)(int ordinal, Settings& settings);
  Choice choice = Choice::automatic;
};

/// In the order that `auto` tries them.
std::span<const Backend> backends();

/// Opens `BACKEND[:N][,KEY[=VALUE]]...` or `auto`. An empty name means TREADLE_DEVICE, or else `auto`.
std::shared_ptr<Device> open(std::string_view name);

/// Makes `open(name)` give a device of the caller's from now on, such as one that wraps another to watch it.
void adopt(std::string name, std::shared_ptr<Device> device);

}  // namespace treadle::device
