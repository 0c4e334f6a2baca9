#pragma once

#include <optional>
#include <string>

#include "formats/array.h"

namespace treadle::onnx {

struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;
};

/// Describes how `actual` differs, if it does. NaNs match each other. Only floats of 16 bits or more have a tolerance.
std::optional<std::string> find_difference(const formats::Array& actual, const formats::Array& expected,
                                           const Tolerance& tolerance);

}  // namespace treadle::onnx
