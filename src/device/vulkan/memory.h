#pragma once

#include <map>

#include "device/vulkan/context.h"

namespace treadle::device::vulkan {

/// One allocation from the driver, with a buffer over all of it.
struct Block {
  int64_t bytes = 0;
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  std::byte* mapped = nullptr;
  std::map<int64_t, int64_t> gaps;  ///< Their sizes by offset. No two touch.
};

/// Part of a block's buffer.
struct Range {
  VkBuffer buffer = VK_NULL_HANDLE;
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// Throws `InvalidArgument` unless the view lies in an allocation of this context.
Range range_of(const BufferView& view, const Context& context);

/// Carves allocations out of blocks, since drivers allocate slowly and may stop at 4,096 allocations.
class Heap : public std::enable_shared_from_this<Heap> {
 public:
  /// Memory on the device or, with `on_host`, mapped and coherent.
  Heap(std::shared_ptr<const Context> context, bool on_host) : context_(std::move(context)), on_host_(on_host) {}

  const Context& context() const { return *context_; }
  std::shared_ptr<Allocation> allocate(int64_t bytes);
  void release(Block& block, int64_t offset, int64_t bytes);
  /// What it holds of the driver's memory.
  int64_t reserved_bytes();

 private:
  std::unique_ptr<Block> create_block(int64_t bytes) const;
  uint32_t memory_type(uint32_t allowed) const;

  std::shared_ptr<const Context> context_;
  bool on_host_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace treadle::device::vulkan
