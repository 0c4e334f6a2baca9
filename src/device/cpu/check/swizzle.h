#pragma once

#include <cstdint>

namespace treadle::device::cpu::check {

/// Where an element of shared memory lies once the 16-byte pieces of its row are permuted. See `TensorMapLayout`.
constexpr int64_t swizzled(int64_t index, int element_bytes, int swizzle_bytes) {
  if (swizzle_bytes == 0) return index;
  const int shift = element_bytes == 8 ? 3 : element_bytes / 2;
  return index ^ ((index << shift >> 3 & (swizzle_bytes - 16)) >> shift);
}

}  // namespace treadle::device::cpu::check
