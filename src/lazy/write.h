#pragma once

#include <optional>

#include "treadle/tensor.h"

namespace treadle::lazy {

/// Makes each element `value + scale * old` where `mask` holds. An old element whose scale is 0 or missing is ignored,
/// even if it is NaN. The tensors broadcast to the target, and the value has its type.
/// So has the scale, but that it may be real beside a complex target.
struct Update {
  Tensor value;
  std::optional<Tensor> scale;
  std::optional<Tensor> mask;
};

/// Rebinds the array that `target` is part of. If that is shared, or much larger than `target`, the change is queued at
/// once, and touches only the target's memory.
void write(const Tensor& target, const Update& update);

}  // namespace treadle::lazy
