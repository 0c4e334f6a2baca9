#include "device/vulkan/batch.h"

#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/math.h"
#include "device/vulkan/pipeline.h"
#include "ir/legalize/fold_grid.h"

namespace treadle::device::vulkan {
namespace {

constexpr std::string_view recording = "recording commands";
constexpr uint32_t descriptors_in_pool = 512;
constexpr int64_t word_bytes = 4;

constexpr Work kernel_work{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT, VK_ACCESS_SHADER_WRITE_BIT};
constexpr Work transfer_work{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT, VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Work any_work{kernel_work.stages | transfer_work.stages, kernel_work.reads | transfer_work.reads,
                        kernel_work.writes | transfer_work.writes};

std::vector<uint32_t> scalar_words(const Launch& launch) {
  std::vector<uint32_t> words;
  for (const Scalar& scalar : launch.scalars) {
    for (int bit = 0; bit < bit_width(scalar.dtype); bit += 32)
      words.push_back(static_cast<uint32_t>(scalar.bits >> bit));
  }
  return words;
}

ir::Grid grid_of(const Launch& launch, const Adapter& adapter) {
  if (!adapter.target.long_grids) return ir::folded_grid(launch.workgroups);
  require<Unsupported>(launch.workgroups <= adapter.properties.limits.maxComputeWorkGroupCount[0],
                       "a launch of {} workgroups is over this device's limit; give each workgroup more work",
                       launch.workgroups);
  return {static_cast<uint32_t>(launch.workgroups)};
}

}  // namespace

Batch::Batch(std::shared_ptr<const Context> context, std::shared_ptr<Heap> staging)
    : context_(std::move(context)), staging_(std::move(staging)) {
  const Api& api = context_->api;
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = context_->adapter.queue_family};
  command_pool_ = {*context_, api.CreateCommandPool, api.DestroyCommandPool, pool, recording};
  const VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = command_pool_.get(),
                                           .commandBufferCount = 1};
  context_->check(api.AllocateCommandBuffers(context_->device, &buffer, &commands_), recording);
}

void Batch::begin(bool is_replayed) {
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = is_replayed ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                                           : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  context_->check(context_->api.BeginCommandBuffer(commands_, &info), recording);
  barrier(any_work, any_work);
  stage_ = 0;
}

void Batch::end() {
  barrier(any_work, {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT});
  context_->check(context_->api.EndCommandBuffer(commands_), recording);
}

void Batch::release() {
  context_->api.ResetCommandPool(context_->device, command_pool_.get(), 0);
  while (pools_in_use_ > 0)
    context_->api.ResetDescriptorPool(context_->device, descriptor_pools_[--pools_in_use_].get(), 0);
  free_descriptors_ = 0;
  hazards_.clear();
  used_.clear();
}

void Batch::add(const Command& command) {
  std::visit([&](const auto& kind) { record(kind); }, command);
}

void Batch::record(const Launch& launch) {
  const Adapter& adapter = context_->adapter;
  const Signature& signature = launch.program->signature();
  const auto* pipeline = dynamic_cast<const Pipeline*>(launch.program.get());
  require(pipeline != nullptr && &pipeline->context() == context_.get(),
          "kernel {} was loaded on another device than {}", signature.name, adapter.description.name);
  require(!signature.launch.cooperative || launch.workgroups <= adapter.capabilities.compute_units,
          "kernel {} has {} cooperating workgroups, but the device holds {} at once", signature.name, launch.workgroups,
          adapter.capabilities.compute_units);
  const ir::Grid grid = grid_of(launch, adapter);
  used_.push_back(launch.program);

  std::vector<Access> accesses;
  for (size_t i = 0; i < launch.buffers.size(); ++i) {
    const BufferView& view = launch.buffers[i];
    if (view.bytes > adapter.capabilities.max_buffer_bytes) {
      fail<Unsupported>(
          "kernel {} needs a buffer of {}, but {} binds at most {}; use a smaller batch, or another device",
          signature.name, format_bytes(view.bytes), adapter.description.name,
          format_bytes(adapter.capabilities.max_buffer_bytes));
    }
    // Narrow elements may be reached through whole words, and Vulkan binds no empty range.
    const Range range =
        view.bytes == 0 ? use(stage("none", word_bytes)) : use(view.slice(0, round_up(view.bytes, word_bytes)));
    accesses.push_back({range, signature.buffers.at(i).written});
  }
  const std::vector<uint32_t> words = scalar_words(launch);
  const auto scalar_bytes = static_cast<uint32_t>(words.size() * word_bytes);
  if (pipeline->binds_scalars()) accesses.push_back({use(stage(words.data(), scalar_bytes))});

  // Cooperating workgroups need the device to themselves.
  if (signature.launch.cooperative) barrier(any_work, any_work);
  order(kernel_work, accesses);
  bind(*pipeline, accesses);
  if (!words.empty() && !pipeline->binds_scalars())
    context_->api.CmdPushConstants(commands_, pipeline->layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, scalar_bytes,
                                   words.data());
  context_->api.CmdDispatch(commands_, grid.columns, grid.rows, 1);
}

void Batch::record(const Copy& copy) {
  require(copy.from.bytes == copy.to.bytes, "cannot copy {} bytes to a view of {}", copy.from.bytes, copy.to.bytes);
  if (copy.from.bytes == 0) return;
  const Range from = use(copy.from);
  const Range to = use(copy.to);
  if (from.buffer == to.buffer && from.offset == to.offset) return;
  order(transfer_work, std::array{Access{from, false}, Access{to, true}});
  const VkBufferCopy region{static_cast<VkDeviceSize>(from.offset), static_cast<VkDeviceSize>(to.offset),
                            static_cast<VkDeviceSize>(from.bytes)};
  context_->api.CmdCopyBuffer(commands_, from.buffer, to.buffer, 1, &region);
}

void Batch::record(const Fill& fill) {
  // Vulkan fills whole words, so the bytes around them are copied.
  const uint32_t pattern = fill.byte * 0x01010101U;
  const BufferView& view = fill.buffer;
  const int64_t head = std::min(view.bytes, round_up(view.offset, word_bytes) - view.offset);
  const int64_t tail = (view.bytes - head) % word_bytes;
  if (head > 0) record(Copy{stage(&pattern, head), view.slice(0, head)});
  if (tail > 0) record(Copy{stage(&pattern, tail), view.slice(view.bytes - tail, tail)});
  if (head + tail == view.bytes) return;
  const Range words = use(view.slice(head, view.bytes - head - tail));
  order(transfer_work, std::array{Access{words, true}});
  context_->api.CmdFillBuffer(commands_, words.buffer, words.offset, words.bytes, pattern);
}

void Batch::bind(const Pipeline& pipeline, std::span<const Access> accesses) {
  const Api& api = context_->api;
  api.CmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle());
  if (accesses.empty()) return;
  std::vector<VkDescriptorBufferInfo> buffers;
  for (const auto& [range, writes] : accesses)
    buffers.push_back({range.buffer, static_cast<VkDeviceSize>(range.offset), static_cast<VkDeviceSize>(range.bytes)});
  const auto count = static_cast<uint32_t>(buffers.size());
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = allocate_set(pipeline, count),
                                   .descriptorCount = count,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = buffers.data()};
  api.UpdateDescriptorSets(context_->device, 1, &write, 0, nullptr);
  api.CmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout(), 0, 1, &write.dstSet, 0,
                            nullptr);
}

VkDescriptorSet Batch::allocate_set(const Pipeline& pipeline, uint32_t bindings) {
  const Api& api = context_->api;
  if (free_descriptors_ < bindings) {
    if (pools_in_use_ == descriptor_pools_.size()) {
      const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, descriptors_in_pool};
      const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                            .maxSets = descriptors_in_pool,
                                            .poolSizeCount = 1,
                                            .pPoolSizes = &size};
      descriptor_pools_.emplace_back(*context_, api.CreateDescriptorPool, api.DestroyDescriptorPool, pool, recording);
    }
    ++pools_in_use_;
    free_descriptors_ = descriptors_in_pool;
  }
  free_descriptors_ -= bindings;
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = descriptor_pools_[pools_in_use_ - 1].get(),
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &pipeline.set_layout()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  context_->check(api.AllocateDescriptorSets(context_->device, &info, &set), recording);
  return set;
}

void Batch::order(const Work& work, std::span<const Access> accesses) {
  // Between kernels, a barrier that leaves out transfers costs less. That is safe if every change of kind has one.
  const VkPipelineStageFlags earlier = std::exchange(stage_, work.stages);
  if (earlier != 0 && earlier != work.stages) {
    barrier(any_work, any_work);
    hazards_.clear();
  }
  if (hazards_.add(accesses)) barrier(work, work);
}

void Batch::barrier(const Work& before, const Work& after) {
  const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = before.writes,
                               .dstAccessMask = after.reads | after.writes};
  context_->api.CmdPipelineBarrier(commands_, before.stages, after.stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

Range Batch::use(const BufferView& view) {
  if (used_.empty() || used_.back() != view.allocation) used_.push_back(view.allocation);
  return range_of(view, *context_);
}

BufferView Batch::stage(const void* bytes, int64_t size) {
  BufferView view{staging_->allocate(size), 0, size};
  std::memcpy(view.allocation->address(), bytes, size);
  return view;
}

void Batch::add_timestamp() {
  const Api& api = context_->api;
  require<Unsupported>(context_->adapter.timestamp_bits != 0, "{} has no timestamps; time it with the host's clock",
                       context_->adapter.description.name);
  if (timestamps_.get() == VK_NULL_HANDLE) {
    const VkQueryPoolCreateInfo pool{
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 1};
    timestamps_ = {*context_, api.CreateQueryPool, api.DestroyQueryPool, pool, recording};
  }
  api.CmdResetQueryPool(commands_, timestamps_.get(), 0, 1);
  api.CmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(), 0);
}

uint64_t Batch::timestamp() const {
  uint64_t ticks = 0;
  context_->check(context_->api.GetQueryPoolResults(context_->device, timestamps_.get(), 0, 1, sizeof ticks, &ticks,
                                                    sizeof ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                  "reading a timestamp");
  return ticks;
}

}  // namespace treadle::device::vulkan
