#include "device/cuda/staging.h"

#include <cstring>

#include "base/math.h"
#include "device/cuda/memory.h"

namespace treadle::device::cuda {
namespace {

constexpr int64_t slot_bytes = 2 << 20;

}  // namespace

void StagingRing::upload(const void* from, Pointer to, int64_t bytes) {
  for (int64_t done = 0; done < bytes;) {
    if (used_bytes_ == slot_bytes) advance();
    Slot& slot = slots_[current_];
    if (!slot.memory) slot.memory = allocate(context_, slot_bytes, MemoryKind::pinned);
    const int64_t piece = std::min(bytes - done, slot_bytes - used_bytes_);
    std::byte* const staged = static_cast<std::byte*>(slot.memory->address()) + used_bytes_;
    std::memcpy(staged, static_cast<const std::byte*>(from) + done, piece);
    check(driver().cuMemcpyAsync(to + done, pointer_to(staged), piece, stream_), "uploading");
    used_bytes_ += round_up(piece, buffer_alignment);
    done += piece;
  }
}

void StagingRing::advance() {
  slots_[current_].emptied.emplace(context_, stream_, false);
  const size_t next = (current_ + 1) % slots_.size();
  if (slots_[next].emptied) slots_[next].emptied->wait();
  current_ = next;
  used_bytes_ = 0;
}

}  // namespace treadle::device::cuda
