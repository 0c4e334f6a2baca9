#include "fft/arguments.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "ops/value.h"

namespace treadle::fft {

int64_t size_along(const Tensor& x, int64_t axis) {
  return x.shape()[ops::normalize_axis(axis, static_cast<int>(x.shape().size()))];
}

std::vector<int64_t> distinct_axes(const Tensor& x, const Axes& axes, size_t count) {
  std::vector<int64_t> given = axes.listed.value_or(std::vector<int64_t>());
  for (size_t i = count; !axes.listed && i > 0; --i) given.push_back(-static_cast<int64_t>(i));
  std::vector<int64_t> found;
  for (const int64_t axis : given) {
    found.push_back(ops::normalize_axis(axis, static_cast<int>(x.shape().size())));
    require(std::ranges::count(found, found.back()) == 1, "axis {} is given twice", axis);
  }
  return found;
}

double scale_of(Norm norm, bool inverse, int64_t points) {
  const auto count = static_cast<double>(points);
  if (norm == Norm::ortho) return 1 / std::sqrt(count);
  return inverse == (norm == Norm::backward) ? 1 / count : 1;
}

}  // namespace treadle::fft
