#pragma once

#include "treadle/tensor.h"

namespace treadle {

/// Device tensors that the host can reach too; their elements are not set. Pinned memory stays on the host, and is
/// copied at full speed while the host goes on. Managed memory moves to whichever side touches it.
TREADLE_API Tensor pinned_tensor(DType dtype, Shape shape, const Device& device);
TREADLE_API Tensor managed_tensor(DType dtype, Shape shape, const Device& device);

/// The elements of a pinned or managed tensor. Wait for the queued work that uses them before touching them.
TREADLE_API void* host_data(const Tensor& tensor);

/// A tensor over CUDA memory that is the caller's, aligned to 16 bytes. `owner` is dropped with the last use of the
/// tensor on the host, when queued work may still need the memory: free it in the stream's order, or wait first.
TREADLE_API Tensor wrap_device_memory(DType dtype, Shape shape, void* address, const Device& device,
                                      std::shared_ptr<const void> owner = nullptr);

/// Queues a copy into `to`, a device tensor of the same type and shape.
TREADLE_API void copy(const Tensor& from, const Tensor& to);

struct Region {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t from_row = 0;
  int64_t from_column = 0;
  int64_t to_row = 0;
  int64_t to_column = 0;
};

/// Queues a copy of a rectangle between two matrices of one type, of which `to` is on a device.
TREADLE_API void copy_2d(const Tensor& from, const Tensor& to, const Region& region);

}  // namespace treadle
