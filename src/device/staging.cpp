#include "device/staging.h"

#include <cstring>

#include "base/math.h"
#include "device/addresses.h"

namespace treadle::device {
namespace {

constexpr int64_t slot_bytes = 2 << 20;

}  // namespace

void StagingRing::upload(const void* from, const BufferView& to) {
  for (int64_t done = 0; done < to.bytes;) {
    if (used_bytes_ == slot_bytes) advance();
    Slot& slot = slots_[current_];
    if (!slot.memory) slot.memory = allocate_(slot_bytes);
    const BufferView staged{slot.memory, used_bytes_, std::min(to.bytes - done, slot_bytes - used_bytes_)};
    std::memcpy(address_of(staged), static_cast<const std::byte*>(from) + done, staged.bytes);
    const Command copy = Copy{staged, to.slice(done, staged.bytes)};
    stream_.submit({&copy, 1});
    used_bytes_ += round_up(staged.bytes, buffer_alignment);
    done += staged.bytes;
  }
}

void StagingRing::advance() {
  slots_[current_].emptied = stream_.mark(false);
  const size_t next = (current_ + 1) % slots_.size();
  if (slots_[next].emptied) slots_[next].emptied->wait();
  current_ = next;
  used_bytes_ = 0;
}

}  // namespace treadle::device
