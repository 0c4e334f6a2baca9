#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "treadle/export.h"
#include "treadle/function_ref.h"

namespace treadle {

namespace runtime {
class Context;
struct Captured;
}  // namespace runtime

struct DeviceInfo {
  std::string name;  ///< Such as "cuda:0"; the back end's name alone if it is unavailable.
  std::string product;
  std::string driver;
  int64_t memory_bytes = 0;
  bool is_software = false;
  std::string unavailable;  ///< Why the back end has no device, and the remedy. Empty for a device.
};

/// Every device found, and an entry for each back end that found none.
TREADLE_API std::vector<DeviceInfo> list_devices();

struct DeviceStatistics {
  int64_t bytes_in_use = 0;
  int64_t peak_bytes_in_use = 0;
  int64_t bytes_cached = 0;  ///< Free, but kept for reuse.
  int64_t kernels_compiled = 0;
  int64_t kernels_read_from_cache = 0;
  int64_t replays = 0;  ///< Runs of a model or a compiled function that repeated a recording.
};

/// Work that was recorded once and can be run again at little cost. It keeps the memory that it uses alive.
class TREADLE_API Recording {
 public:
  void replay() const;

 private:
  friend class Device;
  std::shared_ptr<runtime::Captured> captured_;
};

/// A handle on a device and its one ordered queue of work. Handles with the same name share everything.
class TREADLE_API Device {
 public:
  /// `auto`, `cpu`, `cuda`, `vulkan`, `webgpu`, `hip`, `levelzero` or `metal`, with an optional `:N` and then
  /// `,setting=value` pairs. An empty name means the environment's TREADLE_DEVICE, or else `auto`.
  explicit Device(std::string_view name = "");
  Device(const char* name) : Device(std::string_view(name)) {}
  Device(const std::string& name) : Device(std::string_view(name)) {}

  DeviceInfo info() const;
  /// The device's limits and features, as names and values for people to read.
  std::vector<std::pair<std::string, std::string>> capabilities() const;
  DeviceStatistics statistics() const;

  /// Waits for all queued work, and throws what went wrong in it.
  void synchronize() const;
  /// Gives cached memory back to the driver.
  void release_memory() const;

  /// The seconds that the device takes over what `work` queues.
  double time(FunctionRef<void()> work) const;
  /// Records what `work` queues, without running it. Host inputs keep the values that they have now.
  Recording record(FunctionRef<void()> work) const;

  bool operator==(const Device&) const = default;

  /// For Treadle's own use.
  explicit Device(std::shared_ptr<runtime::Context> context) : context_(std::move(context)) {}
  const std::shared_ptr<runtime::Context>& context() const { return context_; }

 private:
  std::shared_ptr<runtime::Context> context_;
};

}  // namespace treadle
