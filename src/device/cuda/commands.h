#pragma once

#include <functional>

#include "device/cuda/driver.h"
#include "device/device.h"

namespace treadle::device::cuda {

/// Work that only CUDA has, as a command that is queued and recorded like any other.
Command native_command(std::function<void(CUstream_st*)> enqueue);

/// `from` and `to` are the first rows. Pitches are the bytes from one row to the next.
Command copy_rows(const BufferView& from, int64_t from_pitch, const BufferView& to, int64_t to_pitch, int64_t rows);

/// Puts commands on a stream, of a context that is current. Kernels overlap the kernels before them if `may_overlap`.
/// `follows_kernel` tells whether the stream's last work is one of our kernels, and is kept up to date.
void enqueue(std::span<const Command> commands, CUstream_st* stream, bool may_overlap, bool& follows_kernel);

}  // namespace treadle::device::cuda
