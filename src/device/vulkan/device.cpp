#include "device/vulkan/device.h"

#include "base/error.h"
#include "device/vulkan/pipeline.h"
#include "device/vulkan/stream.h"

namespace treadle::device::vulkan {
namespace {

class VulkanDevice : public Device {
 public:
  explicit VulkanDevice(std::shared_ptr<const Context> context)
      : context_(std::move(context)), queue_(std::make_shared<Queue>(context_)) {}

  const Description& description() const override { return context_->adapter.description; }
  const ir::Capabilities& capabilities() const override { return context_->adapter.capabilities; }
  bool needs_reopening() const override { return queue_->is_lost(); }

  std::shared_ptr<Allocation> allocate(int64_t bytes, MemoryKind kind) override {
    require<Unsupported>(kind != MemoryKind::managed, "Vulkan has no managed memory; use device or pinned memory");
    return queue_->allocate(bytes, kind == MemoryKind::pinned);
  }

  std::unique_ptr<Stream> create_stream() override { return vulkan::create_stream(queue_); }

  std::shared_ptr<Recording> record(std::vector<Command> commands) override {
    const std::shared_ptr<Batch> batch = queue_->start_batch(true);
    for (const Command& command : commands) batch->add(command);
    batch->end();
    return batch;
  }

  std::string compiler_identity() const override {
    const Adapter& adapter = context_->adapter;
    const std::string_view uuid(reinterpret_cast<const char*>(adapter.properties.pipelineCacheUUID), VK_UUID_SIZE);
    return formatted("vulkan {} {} {} {} {}", description().product, description().driver, Digest().add(uuid),
                     adapter.capabilities.subgroup_width, adapter.is_minimal);
  }

  std::string compile(const ir::Kernel& traced) override { return Pipeline::compile(context_, traced); }

  std::shared_ptr<Program> load(const ir::Kernel& traced, std::string_view compiled) override {
    return std::make_shared<Pipeline>(context_, traced, compiled);
  }

 private:
  std::shared_ptr<const Context> context_;
  std::shared_ptr<Queue> queue_;
};

}  // namespace

std::shared_ptr<Device> create_device(std::shared_ptr<const Context> context) {
  return std::make_shared<VulkanDevice>(std::move(context));
}

}  // namespace treadle::device::vulkan
