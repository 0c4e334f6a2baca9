#pragma once

#include "device/vulkan/hazards.h"

namespace treadle::device::vulkan {

class Pipeline;

/// One side of a barrier.
struct Work {
  VkPipelineStageFlags stages = 0;
  VkAccessFlags reads = 0;
  VkAccessFlags writes = 0;
};

/// A command buffer, with all that it needs while it runs. It starts after the batches that were queued before it.
class Batch : public Recording {
 public:
  Batch(std::shared_ptr<const Context> context, std::shared_ptr<Heap> staging);

  /// `is_replayed` lets it be queued any number of times.
  void begin(bool is_replayed);
  void add(const Command& command);
  void add_timestamp();
  void end();
  /// Lets go of what the commands used, once they have run or never will.
  void release();

  const Context& context() const { return *context_; }
  VkCommandBuffer handle() const { return commands_; }
  /// In ticks, once it has run.
  uint64_t timestamp() const;

 private:
  void record(const Launch& launch);
  void record(const Copy& copy);
  void record(const Fill& fill);
  void bind(const Pipeline& pipeline, std::span<const Access> accesses);
  VkDescriptorSet allocate_set(const Pipeline& pipeline, uint32_t bindings);
  void order(const Work& work, std::span<const Access> accesses);
  void barrier(const Work& before, const Work& after);
  /// The view's range. Its allocation is kept alive.
  Range use(const BufferView& view);
  BufferView stage(const void* bytes, int64_t size);

  std::shared_ptr<const Context> context_;
  std::shared_ptr<Heap> staging_;
  Owned<VkCommandPool> command_pool_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  Owned<VkQueryPool> timestamps_;
  std::vector<Owned<VkDescriptorPool>> descriptor_pools_;
  size_t pools_in_use_ = 0;
  uint32_t free_descriptors_ = 0;  ///< In the last pool that is in use.
  Hazards hazards_;
  VkPipelineStageFlags stage_ = 0;  ///< Of the last command.
  std::vector<std::shared_ptr<const void>> used_;
};

}  // namespace treadle::device::vulkan
