#pragma once

#include <algorithm>

#include "device/device.h"

namespace treadle::device {

inline bool overlap(const BufferView& a, const BufferView& b) {
  const auto start = [](const BufferView& view) {
    return reinterpret_cast<intptr_t>(view.allocation->address()) + view.offset;
  };
  // Memory that the caller owns may be wrapped twice, so addresses decide wherever there are any.
  const bool comparable = a.allocation == b.allocation || a.allocation->address() != nullptr;
  return comparable && std::max(start(a), start(b)) < std::min(start(a) + a.bytes, start(b) + b.bytes);
}

}  // namespace treadle::device
