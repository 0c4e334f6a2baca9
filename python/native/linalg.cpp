#include "treadle/linalg.h"

#include "arrays.h"
#include "treadle/array/evaluation.h"

namespace treadle::python {
namespace {

using Tensors = std::vector<Tensor>;

Tensors listed(const linalg::Eigen& eigen) { return {eigen.values, eigen.vectors}; }
Tensors listed(const linalg::LeastSquares& fit) {
  return {fit.x, fit.squared_residuals, fit.rank, fit.singular_values};
}
Tensors listed(const linalg::LogDeterminant& determinant) { return {determinant.sign, determinant.log_magnitude}; }
Tensors listed(const linalg::Lu& lu) { return {lu.factors, lu.pivots}; }
Tensors listed(const linalg::Qr& qr) { return {qr.q, qr.r}; }
Tensors listed(const linalg::Svd& svd) { return {svd.u, svd.s, svd.vh}; }

/// `call` gives the members of the function's result as a list.
template <auto function>
struct Listed;

template <class Result, class... Parameters, Result (*function)(Parameters...)>
struct Listed<function> {
  static Tensors call(Parameters... arguments) { return listed(function(arguments...)); }
};

Tensor order_of_rows(const Tensor& factors, const Tensor& pivots) { return linalg::row_order({factors, pivots}); }

Tensor solve_by_factors(const Tensor& factors, const Tensor& pivots, const Tensor& b, blas::Op op) {
  return linalg::lu_solve({factors, pivots}, b, op);
}

Tensors sampled_svd(const Tensor& a, int64_t rank, int64_t oversamples, int64_t iterations, int64_t seed) {
  return listed(linalg::randomized_svd(a, rank, {oversamples, iterations, static_cast<uint64_t>(seed)}));
}

nb::object refined_solution(nb::handle a, nb::handle b, bool tf32) {
  const std::array system{convert(a, As<Tensor>()), convert(b, As<Tensor>())};
  const linalg::Refined refined = [&] {
    const nb::gil_scoped_release released;
    return solve_refined(system[0], system[1], tf32 ? linalg::FactorPrecision::tf32 : linalg::FactorPrecision::f32);
  }();
  return nb::make_tuple(to_python(refined.x), refined.steps ? nb::cast(*refined.steps) : nb::none());
}

}  // namespace

void bind_linalg(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("linalg");
  define(module, "lu_factor", Listed<linalg::lu_factor>::call);
  define(module, "row_order", order_of_rows);
  define(module, "cholesky", linalg::cholesky);
  define(module, "qr", Listed<linalg::qr>::call);
  define(module, "eigh", Listed<linalg::eigh>::call);
  define(module, "eigvalsh", linalg::eigvalsh);
  define(module, "svd", Listed<linalg::svd>::call);
  define(module, "svdvals", linalg::svdvals);
  define(module, "randomized_svd", sampled_svd);
  define(module, "solve", linalg::solve);
  define(module, "inv", linalg::inv);
  define(module, "solve_triangular", linalg::solve_triangular);
  define(module, "solve_tridiagonal", linalg::solve_tridiagonal);
  module.def("is_tracing", is_tracing);
  define(module, "lu_solve", solve_by_factors);
  define(module, "cho_solve", linalg::cho_solve);
  module.def("solve_refined", refined_solution);
  define(module, "lstsq", Listed<linalg::lstsq>::call);
  define(module, "pinv", linalg::pinv);
  define(module, "matrix_rank", linalg::matrix_rank);
  define(module, "det", linalg::det);
  define(module, "slogdet", Listed<linalg::slogdet>::call);
  define(module, "vector_norm", linalg::vector_norm);
  define(module, "matrix_norm", linalg::matrix_norm);
  define(module, "cond", linalg::cond);
  define(module, "cond_estimate", linalg::cond_estimate);
  define(module, "matrix_power", linalg::matrix_power);
  define(module, "expm", linalg::expm);
}

}  // namespace treadle::python
