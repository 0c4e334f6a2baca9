#pragma once

#include <deque>

#include "device/vulkan/batch.h"

namespace treadle::device::vulkan {

/// The device's one queue, which all its streams share. Work is named by a ticket; 0 is none.
class Queue {
 public:
  explicit Queue(std::shared_ptr<const Context> context);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  const Context& context() const { return *context_; }
  /// On the host it is mapped. Queued work gives its memory back before this throws `OutOfMemory`.
  std::shared_ptr<Allocation> allocate(int64_t bytes, bool on_host);

  /// A batch that has begun. Those that are not replayed are recycled.
  std::shared_ptr<Batch> start_batch(bool is_replayed);
  /// Keeps the batches, which have ended, until they have run.
  uint64_t submit(std::vector<std::shared_ptr<Batch>> batches);
  bool is_done(uint64_t ticket);
  void wait(uint64_t ticket);
  bool is_lost() const;

 private:
  struct Spares {
    std::mutex mutex;
    std::vector<std::unique_ptr<Batch>> batches;
  };
  struct Submission {
    uint64_t ticket;
    std::vector<std::shared_ptr<Batch>> batches;
  };

  /// Returns the last ticket that is done.
  uint64_t retire();

  std::shared_ptr<const Context> context_;
  std::shared_ptr<Heap> device_heap_;
  std::shared_ptr<Heap> host_heap_;
  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkSemaphore> timeline_;

  std::mutex mutex_;
  uint64_t last_ticket_ = 0;
  std::deque<Submission> running_;
};

}  // namespace treadle::device::vulkan
