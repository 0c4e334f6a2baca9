#include "device/hip/backend.h"

#include "base/error.h"
#include "codegen/hip/hip.h"
#include "device/hip/program.h"
#include "device/hip/stream.h"

namespace treadle::device::hip {
namespace {

DeviceProperties properties_of(int ordinal) {
  DeviceProperties properties{};
  check(api().hipGetDevicePropertiesR0600(&properties, ordinal), "describing the GPU");
  return properties;
}

Description describe(int ordinal) {
  const DeviceProperties properties = properties_of(ordinal);
  return {.name = formatted("hip:{}", ordinal),
          .product = properties.name.data(),
          .driver = formatted("HIP {}.{}", api().major(), api().minor()),
          .memory_bytes = static_cast<int64_t>(properties.memory_bytes)};
}

class HipDevice : public Device {
 public:
  HipDevice(int ordinal, const DeviceProperties& properties)
      : ordinal_(ordinal),
        description_(describe(ordinal)),
        target_(properties.architecture.data()),
        architecture_(target_.substr(0, target_.find(':'))),
        capabilities_(codegen::hip::capabilities_of(architecture_, properties.wave_width)) {
    capabilities_.compute_units = properties.compute_units;
    capabilities_.max_workgroup_size = std::min(capabilities_.max_workgroup_size, properties.max_workgroup_size);
    capabilities_.max_shared_bytes = static_cast<int64_t>(properties.shared_bytes);
    watch_for_exit();
  }

  const Description& description() const override { return description_; }
  const ir::Capabilities& capabilities() const override { return capabilities_; }

  std::shared_ptr<Allocation> allocate(int64_t bytes, MemoryKind kind) override {
    return allocate_memory(ordinal_, bytes, kind);
  }
  std::unique_ptr<Stream> create_stream() override { return make_stream(ordinal_); }
  std::shared_ptr<Recording> record(std::vector<Command> commands) override {
    return make_recording(ordinal_, std::move(commands));
  }

  std::string compiler_identity() const override { return formatted("hip {} {}", api().version, target_); }
  std::string compile(const ir::Kernel& traced) override {
    return compile_source(codegen::hip::generate(traced, capabilities_, codegen::hip::matrix_unit_of(architecture_)),
                          target_);
  }
  std::shared_ptr<Program> load(const ir::Kernel& traced, std::string_view compiled) override {
    return std::make_shared<HipProgram>(ordinal_, traced, compiled);
  }

 private:
  int ordinal_;
  Description description_;
  std::string target_;  ///< The architecture, with its features.
  std::string architecture_;
  ir::Capabilities capabilities_;
};

std::vector<Description> enumerate() {
  int count = 0;
  require<Unsupported>(api().hipGetDeviceCount(&count) == Result::success && count > 0,
                       "HIP sees no GPU; check that rocminfo lists one, and that you may open /dev/kfd");
  std::vector<Description> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) devices.push_back(describe(ordinal));
  return devices;
}

std::shared_ptr<Device> open_device(int ordinal, Settings& /*settings*/) {
  return std::make_shared<HipDevice>(ordinal, properties_of(ordinal));
}

}  // namespace

Backend backend() { return {"hip", enumerate, open_device, Choice::by_name_only}; }

}  // namespace treadle::device::hip
