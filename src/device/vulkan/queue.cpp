#include "device/vulkan/queue.h"

#include <limits>

#include "base/error.h"

namespace treadle::device::vulkan {
namespace {

/// How far the host may run ahead. Each submission holds a command pool and memory.
constexpr uint64_t most_running = 64;

}  // namespace

Queue::Queue(std::shared_ptr<const Context> context)
    : context_(std::move(context)),
      device_heap_(std::make_shared<Heap>(context_, false)),
      host_heap_(std::make_shared<Heap>(context_, true)) {
  const Api& api = context_->api;
  api.GetDeviceQueue(context_->device, context_->adapter.queue_family, 0, &queue_);
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
  timeline_ = {*context_, api.CreateSemaphore, api.DestroySemaphore, info, "opening the device"};
}

Queue::~Queue() {
  if (!is_exiting()) context_->api.QueueWaitIdle(queue_);
}

bool Queue::is_lost() const {
  uint64_t done = 0;
  return context_->api.GetSemaphoreCounterValue(context_->device, timeline_.get(), &done) == VK_ERROR_DEVICE_LOST;
}

std::shared_ptr<Allocation> Queue::allocate(int64_t bytes, bool on_host) {
  Heap& heap = on_host ? *host_heap_ : *device_heap_;
  try {
    return heap.allocate(bytes);
  } catch (const OutOfMemory&) {
    wait(submit({}));
    return heap.allocate(bytes);
  }
}

std::shared_ptr<Batch> Queue::start_batch(bool is_replayed) {
  std::unique_ptr<Batch> batch;
  if (const std::lock_guard lock(spares_->mutex); !is_replayed && !spares_->batches.empty()) {
    batch = std::move(spares_->batches.back());
    spares_->batches.pop_back();
  }
  if (!batch) batch = std::make_unique<Batch>(context_, host_heap_);
  batch->begin(is_replayed);
  if (is_replayed) return batch;
  return {batch.release(), [spares = spares_](Batch* used) {
            std::unique_ptr<Batch> spare(used);
            if (is_exiting()) return;
            spare->release();
            const std::lock_guard lock(spares->mutex);
            if (spares->batches.size() < 2 * most_running) spares->batches.push_back(std::move(spare));
          }};
}

uint64_t Queue::submit(std::vector<std::shared_ptr<Batch>> batches) {
  std::vector<VkCommandBuffer> buffers;
  for (const std::shared_ptr<Batch>& batch : batches) buffers.push_back(batch->handle());
  std::unique_lock lock(mutex_);
  const uint64_t ticket = last_ticket_ + 1;
  const VkTimelineSemaphoreSubmitInfo signal{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             .signalSemaphoreValueCount = 1,
                                             .pSignalSemaphoreValues = &ticket};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &signal,
                          .commandBufferCount = static_cast<uint32_t>(buffers.size()),
                          .pCommandBuffers = buffers.data(),
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &timeline_.get()};
  const VkResult result = context_->api.QueueSubmit(queue_, 1, &info, VK_NULL_HANDLE);
  if (result == VK_SUCCESS) running_.push_back({++last_ticket_, std::move(batches)});
  lock.unlock();
  context_->check(result, "queueing work");
  if (ticket > retire() + most_running) wait(ticket - most_running);
  return ticket;
}

bool Queue::is_done(uint64_t ticket) { return retire() >= ticket; }

void Queue::wait(uint64_t ticket) {
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline_.get(),
                                 .pValues = &ticket};
  context_->check(context_->api.WaitSemaphores(context_->device, &info, std::numeric_limits<uint64_t>::max()),
                  "running work");
  retire();
}

uint64_t Queue::retire() {
  uint64_t done = 0;
  context_->check(context_->api.GetSemaphoreCounterValue(context_->device, timeline_.get(), &done), "running work");
  const std::lock_guard lock(mutex_);
  // Some drivers only show a lost device by signalling every ticket there could be.
  if (done > last_ticket_) check(VK_ERROR_DEVICE_LOST, "running work");
  while (!running_.empty() && running_.front().ticket <= done) running_.pop_front();
  return done;
}

}  // namespace treadle::device::vulkan
