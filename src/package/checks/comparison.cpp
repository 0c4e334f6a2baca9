#include "package/checks/comparison.h"

#include <cmath>

#include "base/format.h"
#include "base/scalar.h"

namespace treadle::package {
namespace {

bool elements_agree(const Scalar& actual, const Scalar& expected, const Tolerance& tolerance) {
  if (!is_float(actual.dtype)) return actual.to_integer() == expected.to_integer();
  const double got = actual.to_double();
  const double wanted = expected.to_double();
  if (std::isnan(wanted)) return tolerance.allows_nan && std::isnan(got);
  return std::isinf(wanted) ? got == wanted
                            : std::abs(got - wanted) <= tolerance.absolute + tolerance.relative * std::abs(wanted);
}

}  // namespace

std::optional<std::string> find_mismatch(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (actual.shape() != expected.shape())
    return formatted("its shape is {}, expected {}", actual.shape(), expected.shape());
  if (is_float(actual.dtype()) != is_float(expected.dtype()))
    return formatted("it is {}, expected {}", actual.dtype(), expected.dtype());
  std::string first;
  int64_t count = 0;
  const int64_t size = actual.size();
  for (int64_t i = 0; i < size; ++i) {
    const Scalar got = Scalar::read(actual.dtype(), actual.data(), i);
    const Scalar wanted = Scalar::read(expected.dtype(), expected.data(), i);
    if (elements_agree(got, wanted, tolerance) || count++ > 0) continue;
    first = formatted("element {} is {}, expected {}{}", i, got, wanted,
                      std::isnan(got.to_double()) && std::isnan(wanted.to_double()) ? ", which needs allowNaN" : "");
  }
  if (count == 0) return std::nullopt;
  return formatted("{} ({} of {} differ)", first, count, size);
}

}  // namespace treadle::package
