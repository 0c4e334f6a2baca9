#include "reference/reduce.h"

#include <cmath>
#include <functional>
#include <limits>

namespace treadle::reference {

Array reduce(const Array& x, const Sizes& axes, double identity, FunctionRef<double(double, double)> combine) {
  Sizes kept = x.shape;
  Sizes reduced(x.shape.size(), 1);
  for (const int64_t axis : axes) std::swap(kept[axis], reduced[axis]);
  return Array::tabulate(kept, [&](Sizes position) {
    double total = identity;
    for_each_position(reduced, [&](const Sizes& inner) {
      for (const int64_t axis : axes) position[axis] = inner[axis];
      total = combine(total, x[position]);
    });
    return total;
  });
}

Array sum(const Array& x, const Sizes& axes) { return reduce(x, axes, 0, std::plus()); }

Array max(const Array& x, const Sizes& axes) {
  return reduce(x, axes, -std::numeric_limits<double>::infinity(),
                [](double a, double b) { return a > b || std::isnan(a) ? a : b; });
}

Array mean(const Array& x, const Sizes& axes) {
  double count = 1;
  for (const int64_t axis : axes) count *= static_cast<double>(x.shape[axis]);
  return map(sum(x, axes), [&](double total) { return total / count; });
}

Array softmax(const Array& x, const Sizes& axes) {
  const Array weights =
      zip(x, max(x, axes), [](double element, double largest) { return std::exp(element - largest); });
  return zip(weights, sum(weights, axes), std::divides());
}

Array normalize(const Array& x, const Sizes& axes, double epsilon) {
  const Array centred = zip(x, mean(x, axes), std::minus());
  return zip(centred, mean(zip(centred, centred, std::multiplies()), axes),
             [&](double element, double variance) { return element / std::sqrt(variance + epsilon); });
}

}  // namespace treadle::reference
