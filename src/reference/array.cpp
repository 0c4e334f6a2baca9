#include "reference/array.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/hash.h"
#include "base/scalar.h"

namespace treadle::reference {

Array Array::zeros(Sizes shape) {
  return tabulate(std::move(shape), [](const Sizes&) { return 0.0; });
}

Array Array::tabulate(Sizes shape, FunctionRef<double(const Sizes&)> element) {
  Array array{std::move(shape)};
  for_each_position(array.shape, [&](const Sizes& position) { array.elements.push_back(element(position)); });
  return array;
}

Array Array::random(Sizes shape, DType dtype, uint64_t seed, double limit) {
  uint64_t count = 0;
  return tabulate(std::move(shape), [&](const Sizes&) {
    const double uniform = std::ldexp(static_cast<double>(hash_combine(seed, count++) >> 11), -52) - 1;
    return Scalar::from_double(dtype, uniform * limit).to_double();
  });
}

double Array::operator[](const Sizes& position) const {
  const size_t extra = position.size() - shape.size();
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) offset = offset * shape[axis] + position[extra + axis];
  }
  return elements[offset];
}

void for_each_position(const Sizes& shape, FunctionRef<void(const Sizes&)> visit) {
  if (std::ranges::count(shape, 0) != 0) return;
  Sizes position(shape.size());
  for (size_t axis = 1; axis > 0;) {
    visit(position);
    for (axis = shape.size(); axis > 0 && ++position[axis - 1] == shape[axis - 1]; --axis) position[axis - 1] = 0;
  }
}

Array map(Array x, FunctionRef<double(double)> function) {
  for (double& element : x.elements) element = function(element);
  return x;
}

Array zip(const Array& a, const Array& b, FunctionRef<double(double, double)> function) {
  return Array::tabulate(broadcast_shapes(a.shape, b.shape), [&](const Sizes& at) { return function(a[at], b[at]); });
}

Array transpose(const Array& x, const Sizes& axes) {
  Sizes shape;
  for (const int64_t axis : axes) shape.push_back(x.shape[axis]);
  Sizes source(axes.size());
  return Array::tabulate(shape, [&](const Sizes& at) {
    for (size_t i = 0; i < axes.size(); ++i) source[axes[i]] = at[i];
    return x[source];
  });
}

Sizes broadcast_shapes(Sizes a, Sizes b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (size_t i = 0, axis = a.size() - b.size(); i < b.size(); ++i, ++axis) {
    if (a[axis] == 1) a[axis] = b[i];
  }
  return a;
}

double relative_error(const Array& actual, const Array& expected) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (actual.shape != expected.shape) return infinity;
  double difference = 0;
  double magnitude = 0;
  for (size_t i = 0; i < expected.elements.size(); ++i) {
    const double got = actual.elements[i];
    const double wanted = expected.elements[i];
    if (std::isfinite(got) && std::isfinite(wanted)) {
      difference = std::max(difference, std::abs(got - wanted));
      magnitude = std::max(magnitude, std::abs(wanted));
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return infinity;
    }
  }
  return difference == 0 ? 0 : difference / magnitude;
}

}  // namespace treadle::reference
