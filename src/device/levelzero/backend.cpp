#include "device/levelzero/backend.h"

#include "base/format.h"
#include "device/levelzero/program.h"
#include "device/levelzero/stream.h"

namespace treadle::device::levelzero {
namespace {

class LevelZeroDevice : public Device {
 public:
  explicit LevelZeroDevice(Adapter adapter) : context_(std::make_shared<Context>(std::move(adapter))) {}

  const Description& description() const override { return context_->adapter.description; }
  const ir::Capabilities& capabilities() const override { return context_->adapter.capabilities; }

  std::shared_ptr<Allocation> allocate(int64_t bytes, MemoryKind kind) override {
    return allocate_memory(context_, bytes, kind);
  }
  std::unique_ptr<Stream> create_stream() override { return make_stream(context_); }
  std::shared_ptr<Recording> record(std::vector<Command> commands) override {
    return make_recording(context_, commands);
  }

  std::string compiler_identity() const override {
    return formatted("{} for {} {:#x}", description().driver, description().product,
                     context_->adapter.properties.deviceId);
  }
  std::string compile(const ir::Kernel& traced) override { return LevelZeroProgram::compile(context_, traced); }
  std::shared_ptr<Program> load(const ir::Kernel& traced, std::string_view compiled) override {
    return std::make_shared<LevelZeroProgram>(context_, traced, compiled);
  }

 private:
  SharedContext context_;
};

std::vector<Description> enumerate() {
  std::vector<Description> devices;
  for (const Adapter& adapter : find_adapters()) devices.push_back(adapter.description);
  return devices;
}

std::shared_ptr<Device> open_device(int ordinal, Settings& /*settings*/) {
  return std::make_shared<LevelZeroDevice>(find_adapters().at(ordinal));
}

}  // namespace

Backend backend() { return {"levelzero", enumerate, open_device, Choice::by_name_only}; }

}  // namespace treadle::device::levelzero
