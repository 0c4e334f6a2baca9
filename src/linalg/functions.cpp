#include <array>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/math.h"
#include "linalg/arguments.h"

namespace treadle::linalg {
namespace {

constexpr int pade_degree = 13;
/// Up to this norm, the approximant is exact in float64 (Higham, 2005).
constexpr double pade_reach = 5.37;

/// The approximant's denominator and numerator. Each step is queued by itself, so that few matrices live at once.
std::array<Tensor, 2> pade_fraction(const Tensor& a, const Tensor& divisor) {
  std::array<double, pade_degree + 1> c{1};
  for (int k = 1; k <= pade_degree; ++k) c[k] = c[k - 1] * (pade_degree - k + 1) / ((2 * pade_degree - k + 1) * k);
  // Products would copy their operands to align the rows.
  const Slice kept{0, row_count(a)};
  const int64_t side = round_up(row_count(a), row_count(a) > 32 ? 4 : 1);
  std::vector<std::pair<int64_t, int64_t>> widths(a.shape().size());
  widths.back() = widths[widths.size() - 2] = {0, side - row_count(a)};
  const auto scaled = [&] { return pad(a / divisor, widths); };

  const Tensor second = matmul(scaled(), scaled());
  eval(second);
  const Tensor fourth = matmul(second, second);
  eval(fourth);
  const auto every_other_term = [&](int first) {
    const auto two_terms = [&](int k) { return c[k + 2] * second + c[k] * eye(side, side, 0, options_of(a)); };
    Tensor sum = c[first + 12] * fourth + two_terms(first + 8);
    for (const int k : {first + 4, first}) {
      sum = matmul(fourth, sum) + two_terms(k);
      eval(sum);
    }
    return sum;
  };
  const Tensor odd = index(matmul(scaled(), every_other_term(1)), {Ellipsis(), kept, kept});
  eval(odd);
  const Tensor even = index(every_other_term(0), {Ellipsis(), kept, kept});
  return {even - odd, even + odd};
}

Tensor pade_exponential(const Tensor& a, const Tensor& divisor) {
  std::array<Tensor, 2> fraction = pade_fraction(a, divisor);
  eval({fraction[0], fraction[1]});
  const Lu lu = lu_factor(std::exchange(fraction[0], divisor));
  eval({lu.factors, lu.pivots});
  return lu_solve(lu, fraction[1]);
}

/// Roots of the powers' norms bound the series too, and are far smaller than the norm for some triangular matrices.
/// Each needless halving would cost a bit of accuracy.
Tensor halvings_for(const Tensor& a) {
  const Tensor second = matmul(a, a);
  const Tensor fourth = matmul(second, second);
  const Tensor by_powers = maximum(pow(matrix_norm(fourth, Norm::one), 1.0 / 4),
                                   pow(matrix_norm(matmul(second, fourth), Norm::one), 1.0 / 6));
  const Tensor size = where(isfinite(by_powers), by_powers, matrix_norm(a, Norm::one));
  return where(isfinite(size) & (size > pade_reach), ceil(log2(size / pade_reach)), 0);
}

}  // namespace

Tensor matrix_power(const Tensor& a, int64_t exponent) {
  square_matrices("matrix_power", a);
  Tensor power = exponent < 0 ? inv(a) : asarray(a);
  std::optional<Tensor> result;
  for (uint64_t rest = exponent < 0 ? -static_cast<uint64_t>(exponent) : exponent; rest > 0; rest /= 2) {
    if (rest % 2 == 1) result = result ? matmul(*result, power) : copy(power);
    if (rest > 1) power = matmul(power, power);
  }
  return result ? *result : identities(batch_of(a), row_count(a), row_count(a), options_of(power));
}

Tensor expm(const Tensor& given) {
  const Tensor a = square_matrices("expm", given);
  if (a.size() == 0) return copy(a);
  const Tensor halvings = as_column(as_column(halvings_for(a)));
  eval(halvings);
  const int32_t most = astype(max(halvings), DType::i32).to_vector<int32_t>()[0];
  Tensor result = pade_exponential(a, scale_of(pow(2, halvings + 0.5), {-2, -1}));
  for (int32_t squarings = 0; squarings < most; ++squarings) {
    eval(result);
    result = where(halvings > squarings, matmul(result, result), result);
  }
  return result;
}

}  // namespace treadle::linalg
