#pragma once

#include "device/device.h"

// For the devices whose memory has addresses.
namespace treadle::device {

/// Null for a view of nothing.
inline std::byte* address_of(const BufferView& view) {
  return view.allocation ? static_cast<std::byte*>(view.allocation->address()) + view.offset : nullptr;
}

/// The addresses of the buffers, and then the bits of the scalars.
inline std::vector<uint64_t> argument_words(const Launch& launch) {
  std::vector<uint64_t> words;
  for (const BufferView& buffer : launch.buffers) words.push_back(reinterpret_cast<uintptr_t>(address_of(buffer)));
  for (const Scalar& scalar : launch.scalars) words.push_back(scalar.bits);
  return words;
}

}  // namespace treadle::device
