#pragma once

#include "treadle/autograd.h"

namespace treadle::testing {

/// A function that is smooth, at least near almost all inputs between `low` and `high`.
struct GradientCase {
  std::string name;
  std::vector<Shape> shapes;
  std::function<Tensor(const std::vector<Tensor>&)> function;
  double low = -1;
  double high = 1;
};

/// Together they use every rule.
const std::vector<GradientCase>& gradient_cases();

}  // namespace treadle::testing
