#pragma once

#include "treadle/array/types.h"

namespace treadle::random {

/// A seed and a position in its stream, on the device.
class Cursor {
 public:
  Cursor(uint64_t seed, const Device& device);

  const Device& device() const { return device_; }
  const Tensor& state() const { return state_; }
  uint64_t position() const;

  /// Moves on, and gives the state from before, as src/ops/draws.h takes it.
  Tensor take(uint64_t steps);

 private:
  Device device_;
  Tensor state_;
};

/// `dtype`, which must be float32 or float64, or else the device's default.
DType real_type(std::optional<DType> dtype, const Device& device);

}  // namespace treadle::random
