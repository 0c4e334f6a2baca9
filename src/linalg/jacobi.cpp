#include "linalg/jacobi.h"

#include <cmath>

#include "base/error.h"
#include "base/math.h"
#include "kernels/dense/dense.h"
#include "lazy/defer.h"
#include "linalg/arguments.h"
#include "ops/complex_arithmetic.h"
#include "ops/factorizations.h"
#include "runtime/context.h"

namespace treadle::linalg {
namespace {

/// `kernels::dense::Coupling`, for a whole matrix. It takes half of the Gram matrix at a time.
bool has_coupled_rows(const Tensor& a, double tolerance) {
  const int64_t rows = row_count(a);
  const Tensor norms = sqrt(sum(square(abs(a)), -1));
  const Tensor numbers = arange(0, rows, 1, {DType::i32, a.device()});
  eval({norms, numbers});
  // In a function of its own, so that nothing holds the terms, which would then be stored.
  const auto couplings = [&](const Slice& half) {
    const Tensor own = as_row(index(norms, {Slice(), half}));
    const Tensor gram = matmul(a, adjoint(index(a, {Slice(), half})));
    return (abs(gram) > own * as_column(norms) * tolerance) & not_equal(as_column(numbers), index(numbers, {half})) &
           (minimum(own, as_column(norms)) > 2 * epsilon_of(a));
  };
  return is_seen(couplings({0, rows / 2})) || is_seen(couplings({rows / 2}));
}

}  // namespace

bool fits_one_kernel(const Tensor& a, int64_t side) {
  const kernels::NumberType type{ops::real_type(a.dtype()), is_complex(a.dtype())};
  return side <= kernels::dense::largest_small_spectrum(a.device()->context()->capabilities(), type);
}

void require_converged(std::string_view name, bool converged) {
  require<LinAlgError>(converged, "{} did not converge; the matrix may hold NaN or an infinity", name);
}

OrthogonalRows orthogonalize_rows(std::string_view name, Tensor a, Tensor carried) {
  constexpr int most_sweeps = 100;
  require<Unsupported>(!is_tracing(), "{} of a large matrix waits for the device, so it cannot be compiled", name);
  require_converged(name, !is_seen(~isfinite(a)));
  const Slice rows{0, row_count(a)};
  const Slice own{0, column_count(a)};
  const int64_t judged = round_up(column_count(a), 4);
  const Slice others{judged, judged + column_count(carried)};
  const double tolerance = std::max(std::sqrt(static_cast<double>(judged)), 16.0) * epsilon_of(a);
  const auto padded = [](const Tensor& x) {
    return pad(
        x, {{0, 0}, {0, floor_mod(-row_count(x), kernels::dense::swept_rows)}, {0, floor_mod(-column_count(x), 4)}});
  };
  const Tensor scale = scale_of(a, {1, 2});
  eval(scale);
  Tensor both = concat({padded(a / scale), padded(carried)}, -1);
  a = carried = scale;
  eval(both);
  for (int sweep = 0; has_coupled_rows(index(both, {Slice(), Slice(), Slice{0, judged}}), tolerance); ++sweep) {
    require_converged(name, sweep < most_sweeps);
    // By half the tolerance, so that a pair on the border cannot keep the sweeps going.
    both = lazy::defer(name, ops::jacobi_sweep, both, judged / 4, tolerance / 2);
    eval(both);
  }
  const Tensor turned = index(both, {Slice(), rows, own});
  const Tensor norms = vector_norm(turned, 2, -1, true);
  eval(norms);
  return {turned / where(norms > 0, norms, 1), squeeze(norms * scale, -1), index(both, {Slice(), rows, others})};
}

}  // namespace treadle::linalg
