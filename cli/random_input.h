#pragma once

#include "treadle/model.h"

namespace treadle::cli {

/// The same values each time. Floats are uniform from -1 to 1; integers are 0 or 1, which suits indices and masks.
/// A varying dimension that `sizes` lacks is 1.
Tensor random_input(const TensorInfo& input, const std::map<std::string, int64_t>& sizes);

}  // namespace treadle::cli
