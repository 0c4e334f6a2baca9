#pragma once

#include <functional>
#include <span>

#include "ops/value.h"
#include "reference/array.h"
#include "treadle/selftest.h"

namespace treadle::diagnosis {

using reference::Array;
using reference::Sizes;
using Arrays = std::span<const Array>;
using Values = std::span<const ops::Value>;

/// One computation on random inputs of one type, written for the device and for the host.
struct Problem {
  std::string family;  ///< Whose variants are forced in turn.
  std::string operation;
  DType dtype = DType::f32;
  std::vector<Sizes> shapes;
  std::function<ops::Value(Values)> traced;
  std::function<Array(Arrays)> expected;
  /// The result is then the gradient of the first input, and the last input is the cotangent of what is `traced`.
  bool is_gradient = false;
};

/// Sizes are odd wherever no variant needs otherwise, so that every tile has an edge.
std::vector<Problem> all_problems();

/// The part of them that is Fourier transforms, scans, sorts and histograms.
std::vector<Problem> line_problems();

/// The part that is quantised products, segments, scatters and suppression.
std::vector<Problem> irregular_problems();

/// The part that is dense and sparse solvers.
std::vector<Problem> solver_problems();

/// The part that is backward passes.
std::vector<Problem> gradient_problems();

SelftestReport solve(const Device& device, std::span<const Problem> problems,
                     FunctionRef<void(const SelftestResult&)> progress);

}  // namespace treadle::diagnosis
