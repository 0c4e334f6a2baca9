#include "kernels/circle.h"

namespace treadle::kernels {
namespace {

/// Taylor's series of the cosine (`first` is 0) or of the sine over its angle (1).
Value alternating_series(const Value& square, int first) {
  const int terms = square.dtype() == DType::f64 ? 9 - first : 5 - first;
  std::vector<double> coefficients{1};
  for (int power = first + 2; std::ssize(coefficients) <= terms; power += 2)
    coefficients.push_back(-coefficients.back() / (power * (power - 1)));
  Value sum = coefficients.back();
  for (int term = terms; term-- > 0;) sum = fma(square, sum, coefficients[term]);
  return sum;
}

}  // namespace

std::array<Value, 2> on_unit_circle(const Value& quarters, const Value& angle) {
  const Value cosine = alternating_series(angle * angle, 0);
  const Value sine = alternating_series(angle * angle, 1) * angle;
  const Value is_odd = not_equal(quarters & 1, 0);
  const Value is_opposite = not_equal(quarters & 2, 0);
  const Value x = select(is_odd, -sine, cosine);
  const Value y = select(is_odd, cosine, sine);
  return {select(is_opposite, -x, x), select(is_opposite, -y, y)};
}

}  // namespace treadle::kernels
