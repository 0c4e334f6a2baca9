#pragma once

#include <string>
#include <vector>

#include "treadle/tensor.h"

// A tensor of strings is always on the host, and has no `bytes()`. Its text is UTF-8.
namespace treadle {

/// `strings` are in row-major order.
TREADLE_API Tensor string_tensor(std::vector<std::string> strings, Shape shape);
TREADLE_API std::vector<std::string> strings_of(const Tensor& tensor);

}  // namespace treadle
