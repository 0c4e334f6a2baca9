#pragma once

#include "base/file.h"
#include "runtime/memory_pool.h"
#include "treadle/tensor.h"

namespace treadle::runtime {

/// Row-major elements in memory.
struct Array {
  DType dtype;
  Shape shape;
  std::shared_ptr<Context> context;  ///< Null on the host.
  Buffer buffer;                     ///< On a device.
  SharedBytes host;                  ///< On the host.
};

/// Throws for a negative size, or a total that overflows.
int64_t checked_bytes(DType dtype, const Shape& shape);

}  // namespace treadle::runtime
