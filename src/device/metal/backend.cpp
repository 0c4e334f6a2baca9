#include "device/metal/backend.h"

#include "base/error.h"
#include "codegen/metal/metal.h"
#include "device/exiting.h"
#include "device/metal/stream.h"

namespace treadle::device::metal {
namespace {

constexpr long family_of_the_m1 = 1007;

std::vector<Owned> find_gpus() {
  const Pool pool;
  const Owned all = adopt(api().MTLCopyAllDevices());
  std::vector<Owned> gpus;
  for (Unsigned i = 0; all && i < send<Unsigned>(all.get(), "count"); ++i) {
    Object* const gpu = send<Object*>(all.get(), "objectAtIndex:", i);
    if (send<bool>(gpu, "supportsFamily:", family_of_the_m1)) gpus.push_back(retain(gpu));
  }
  require<Unsupported>(!gpus.empty(), "Metal lists no Apple GPU; on a Mac with an Intel processor, use webgpu");
  return gpus;
}

Description describe(Object* gpu, size_t ordinal) {
  const Pool pool;
  return {.name = formatted("metal:{}", ordinal),
          .product = text_of(send<Object*>(gpu, "name")),
          .driver = "Metal",
          .memory_bytes = static_cast<int64_t>(send<uint64_t>(gpu, "recommendedMaxWorkingSetSize"))};
}

class MetalDevice : public Device {
 public:
  MetalDevice(Owned gpu, int ordinal)
      : gpu_(std::move(gpu)),
        description_(describe(gpu_.get(), ordinal)),
        byte_kernels_(std::make_shared<ByteKernels>(gpu_)) {
    const auto longest = static_cast<int64_t>(send<Unsigned>(gpu_.get(), "maxBufferLength"));
    capabilities_.max_buffer_bytes = (longest / buffer_alignment - 1) * buffer_alignment;
    watch_for_exit();
  }

  const Description& description() const override { return description_; }
  const ir::Capabilities& capabilities() const override { return capabilities_; }

  std::shared_ptr<Allocation> allocate(int64_t bytes, MemoryKind /*kind*/) override {
    return std::make_shared<Buffer>(gpu_.get(), bytes);
  }
  std::unique_ptr<Stream> create_stream() override { return make_stream(gpu_, byte_kernels_); }
  std::shared_ptr<Recording> record(std::vector<Command> commands) override {
    return make_recording(std::move(commands));
  }

  std::string compiler_identity() const override { return "metal"; }
  std::string compile(const ir::Kernel& traced) override { return codegen::metal::generate(traced, capabilities_); }
  std::shared_ptr<Program> load(const ir::Kernel& traced, std::string_view compiled) override {
    return std::make_shared<MetalProgram>(gpu_.get(), traced, std::string(compiled));
  }

 private:
  Owned gpu_;
  Description description_;
  ir::Capabilities capabilities_ = codegen::metal::apple_capabilities();
  std::shared_ptr<ByteKernels> byte_kernels_;
};

std::vector<Description> enumerate() {
  std::vector<Description> devices;
  for (const Owned& gpu : find_gpus()) devices.push_back(describe(gpu.get(), devices.size()));
  return devices;
}

std::shared_ptr<Device> open_device(int ordinal, Settings& /*settings*/) {
  return std::make_shared<MetalDevice>(find_gpus().at(ordinal), ordinal);
}

}  // namespace

Backend backend() { return {"metal", enumerate, open_device, Choice::by_name_only}; }

}  // namespace treadle::device::metal
