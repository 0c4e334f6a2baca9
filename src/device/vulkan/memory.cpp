#include "device/vulkan/memory.h"

#include <algorithm>

#include "base/error.h"
#include "base/math.h"

namespace treadle::device::vulkan {
namespace {

constexpr int64_t block_bytes = int64_t{32} << 20;
/// A larger allocation gets a block of its own.
constexpr int64_t largest_shared_bytes = block_bytes / 2;

int64_t padded(int64_t bytes) { return round_up(std::max<int64_t>(bytes, 1), buffer_alignment); }

bool is_empty(const Block& block) { return !block.gaps.empty() && block.gaps.begin()->second == block.bytes; }

std::optional<int64_t> take_gap(Block& block, int64_t bytes) {
  const auto gap = std::ranges::find_if(block.gaps, [&](const auto& entry) { return entry.second >= bytes; });
  if (gap == block.gaps.end()) return std::nullopt;
  const auto [offset, size] = *gap;
  block.gaps.erase(gap);
  if (size > bytes) block.gaps[offset + bytes] = size - bytes;
  return offset;
}

void add_gap(Block& block, int64_t offset, int64_t bytes) {
  if (auto after = block.gaps.extract(offset + bytes)) bytes += after.mapped();
  const auto next = block.gaps.lower_bound(offset);
  if (next != block.gaps.begin() && std::prev(next)->first + std::prev(next)->second == offset) {
    std::prev(next)->second += bytes;
  } else {
    block.gaps[offset] = bytes;
  }
}

class HeapAllocation : public Allocation {
 public:
  HeapAllocation(std::shared_ptr<Heap> heap, Block& block, int64_t offset, int64_t bytes)
      : Allocation(bytes), heap_(std::move(heap)), block_(block), offset_(offset) {}
  ~HeapAllocation() override { heap_->release(block_, offset_, padded(bytes())); }

  void* address() const override { return block_.mapped != nullptr ? block_.mapped + offset_ : nullptr; }
  const Context& context() const { return heap_->context(); }
  Range range(int64_t from, int64_t size) const { return {block_.buffer.get(), offset_ + from, size}; }

 private:
  std::shared_ptr<Heap> heap_;
  Block& block_;
  int64_t offset_;
};

}  // namespace

Range range_of(const BufferView& view, const Context& context) {
  const auto* allocation = dynamic_cast<const HeapAllocation*>(view.allocation.get());
  require(allocation != nullptr && &allocation->context() == &context,
          "a buffer belongs to another device than {}; copy it there first", context.adapter.description.name);
  require(view.offset >= 0 && view.bytes >= 0 && view.offset + view.bytes <= padded(allocation->bytes()),
          "a view of {} bytes at {} lies outside its allocation of {}", view.bytes, view.offset, allocation->bytes());
  return allocation->range(view.offset, view.bytes);
}

std::shared_ptr<Allocation> Heap::allocate(int64_t bytes) {
  const Adapter& adapter = context_->adapter;
  require<OutOfMemory>(bytes <= adapter.max_allocation_bytes,
                       "{} cannot allocate {} at once, only {}; use smaller inputs, or another device",
                       adapter.description.name, format_bytes(bytes), format_bytes(adapter.max_allocation_bytes));
  const int64_t size = padded(bytes);
  const bool shares = size <= largest_shared_bytes;
  const std::lock_guard lock(mutex_);
  if (shares) {
    for (const std::unique_ptr<Block>& block : blocks_) {
      if (const auto offset = take_gap(*block, size))
        return std::make_shared<HeapAllocation>(shared_from_this(), *block, *offset, bytes);
    }
  }
  Block& block = *blocks_.emplace_back(create_block(shares ? block_bytes : size));
  return std::make_shared<HeapAllocation>(shared_from_this(), block, *take_gap(block, size), bytes);
}

void Heap::release(Block& block, int64_t offset, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  add_gap(block, offset, bytes);
  if (!is_empty(block)) return;
  // One empty block is kept, so that a lone buffer that comes and goes costs no call to the driver.
  const auto empty_blocks = std::ranges::count_if(blocks_, [](const auto& other) { return is_empty(*other); });
  if (block.bytes != block_bytes || empty_blocks > 1)
    std::erase_if(blocks_, [&](const auto& other) { return other.get() == &block; });
}

int64_t Heap::reserved_bytes() {
  const std::lock_guard lock(mutex_);
  int64_t bytes = 0;
  for (const std::unique_ptr<Block>& block : blocks_) bytes += block->bytes;
  return bytes;
}

std::unique_ptr<Block> Heap::create_block(int64_t bytes) const {
  const Context& context = *context_;
  const Api& api = context.api;
  const std::string doing = formatted("allocating {}", format_bytes(bytes));
  auto block = std::make_unique<Block>();
  block->bytes = bytes;
  block->gaps[0] = bytes;
  const VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = static_cast<VkDeviceSize>(bytes),
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  block->buffer = {context, api.CreateBuffer, api.DestroyBuffer, buffer, doing};

  VkMemoryRequirements needs;
  api.GetBufferMemoryRequirements(context.device, block->buffer.get(), &needs);
  const VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    .allocationSize = needs.size,
                                    .memoryTypeIndex = memory_type(needs.memoryTypeBits)};
  block->memory = {context, api.AllocateMemory, api.FreeMemory, memory, doing};
  context.check(api.BindBufferMemory(context.device, block->buffer.get(), block->memory.get(), 0), doing);
  if (on_host_) {
    void* mapped = nullptr;
    context.check(api.MapMemory(context.device, block->memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped), doing);
    block->mapped = static_cast<std::byte*>(mapped);
  }
  return block;
}

uint32_t Heap::memory_type(uint32_t allowed) const {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkMemoryPropertyFlags cached = mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  const VkPhysicalDeviceMemoryProperties& memory = context_->adapter.memory;
  for (const VkMemoryPropertyFlags wanted : {on_host_ ? cached : local, on_host_ ? mappable : local}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
    }
  }
  internal_error("Vulkan promises buffers a local and a coherent type of memory");
}

}  // namespace treadle::device::vulkan
