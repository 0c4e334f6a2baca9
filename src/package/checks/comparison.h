#pragma once

#include <optional>
#include <string>

#include "treadle/tensor.h"

namespace treadle::package {

/// A float passes if its error is at most `absolute + relative * |expected|`. Integers and infinities must be equal.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  bool allows_nan = false;  ///< Whether a NaN matches a NaN.
};

/// Of two host tensors, in words; nothing if they agree.
std::optional<std::string> find_mismatch(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance);

}  // namespace treadle::package
