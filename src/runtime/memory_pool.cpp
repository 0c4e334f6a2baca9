#include "runtime/memory_pool.h"

#include <functional>
#include <utility>

#include "base/error.h"
#include "base/math.h"
#include "base/memory_budget.h"

namespace treadle::runtime {

Buffer MemoryPool::allocate(int64_t bytes) {
  const device::Description& description = device_->description();
  require<OutOfMemory>(description.memory_bytes == 0 || bytes <= description.memory_bytes,
                       "{} is needed, but {} has {} of memory", format_bytes(bytes), description.name,
                       format_bytes(description.memory_bytes));
  const int64_t padded = round_up(std::max<int64_t>(bytes, 1), device::buffer_alignment);
  const std::shared_ptr<const void> reservation = MemoryBudget::reserve(padded);
  auto allocation = take_cached(padded);
  if (!allocation) allocation = allocate_new(padded);

  const std::lock_guard lock(mutex_);
  usage_.in_use += allocation->bytes();
  usage_.peak = std::max(usage_.peak, usage_.in_use);
  const auto release = [pool = shared_from_this(), allocation, reservation](const void*) {
    pool->give_back(allocation);
  };
  return {{allocation, 0, bytes}, {allocation.get(), release}};
}

void MemoryPool::release_cached() {
  // These end after the lock does, since they may give memory back.
  std::vector<Slot> dropped;
  const std::lock_guard lock(mutex_);
  for (const auto& filled : std::exchange(filled_slots_, {})) {
    if (const auto slot = filled.lock()) dropped.push_back(std::move(*slot));
  }
  cached_.clear();
  usage_.cached = 0;
}

std::shared_ptr<void> MemoryPool::keep(const std::shared_ptr<Slot>& slot, FunctionRef<std::shared_ptr<void>()> make) {
  std::unique_lock lock(mutex_);
  if (*slot) return *slot;
  lock.unlock();
  const std::shared_ptr<void> made = make();
  lock.lock();
  if (filled_slots_.size() == filled_slots_.capacity())
    std::erase_if(filled_slots_, std::mem_fn(&std::weak_ptr<Slot>::expired));
  filled_slots_.push_back(slot);
  return *slot = made;
}

MemoryPool::Usage MemoryPool::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

std::shared_ptr<device::Allocation> MemoryPool::take_cached(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto best = cached_.lower_bound(bytes);
  if (best == cached_.end() || best->first > bytes + bytes / 4) return nullptr;
  usage_.cached -= best->first;
  return std::move(cached_.extract(best).mapped());
}

std::shared_ptr<device::Allocation> MemoryPool::allocate_new(int64_t bytes) {
  // Changing shapes leave blocks behind that nothing fits.
  constexpr int64_t always_kept = int64_t{64} << 20;
  if (const Usage now = usage(); now.cached > 2 * now.peak + always_kept) release_cached();
  try {
    return device_->allocate(bytes, device::MemoryKind::device);
  } catch (const OutOfMemory&) {
    release_cached();
    return device_->allocate(bytes, device::MemoryKind::device);
  }
}

void MemoryPool::give_back(const std::shared_ptr<device::Allocation>& allocation) {
  const std::lock_guard lock(mutex_);
  usage_.in_use -= allocation->bytes();
  usage_.cached += allocation->bytes();
  // Last in, first out: a repeated run then sees the addresses that it was recorded with.
  cached_.emplace_hint(cached_.lower_bound(allocation->bytes()), allocation->bytes(), allocation);
}

}  // namespace treadle::runtime
