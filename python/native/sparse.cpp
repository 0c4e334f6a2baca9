#include "treadle/sparse.h"

#include <nanobind/stl/string.h>

#include "arrays.h"
#include "cancellation.h"

namespace treadle::python {

namespace {

using sparse::Matrix;

/// A preconditioner, under a type of its own.
struct NativeOperator {
  sparse::Operator apply;
};

}  // namespace

template <>
constexpr bool is_bound<Matrix> = true;
template <>
constexpr bool is_bound<NativeOperator> = true;

namespace {

/// The callable must outlive it.
template <class Result, class... Arguments>
std::function<Result(Arguments...)> calling(nb::handle callable) {
  if (callable.is_none()) return nullptr;
  return [callable](Arguments... arguments) {
    const nb::gil_scoped_acquire held;
    if constexpr (sizeof...(Arguments) > 1) {
      callable(arguments...);
    } else if constexpr (std::is_void_v<Result>) {
      callable(to_python(arguments)...);
    } else {
      return convert(callable(to_python(arguments)...), As<Result>());
    }
  };
}

sparse::Operator operator_from(nb::handle object) {
  if (nb::isinstance<Matrix>(object)) return nb::cast<Matrix>(object);
  if (nb::isinstance<NativeOperator>(object)) return nb::cast<NativeOperator>(object).apply;
  return calling<Tensor, const Tensor&>(object);
}

template <class T>
T setting(const nb::dict& settings, const char* name) {
  return convert(nb::object(settings[name]), As<T>());
}

template <auto solver>
nb::object solve_with(nb::handle given_a, nb::handle given_b, const nb::dict& settings) {
  const sparse::Operator a = operator_from(given_a);
  const Tensor b = convert(given_b, As<Tensor>());
  const sparse::SolverOptions options{.rtol = setting<double>(settings, "rtol"),
                                      .atol = setting<double>(settings, "atol"),
                                      .max_iterations = setting<std::optional<int64_t>>(settings, "max_iterations"),
                                      .start = setting<std::optional<Tensor>>(settings, "start"),
                                      .preconditioner = operator_from(settings["preconditioner"]),
                                      .restart = setting<int64_t>(settings, "restart"),
                                      .on_residual = calling<void, int64_t, double>(settings["on_residual"]),
                                      .on_iterate = calling<void, const Tensor&>(settings["on_iterate"])};
  const sparse::Solution solution = [&] {
    const Interruptible interruptible;
    return solver(a, b, options);
  }();
  nb::list history;
  for (const double residual : solution.history) history.append(residual);
  return nb::make_tuple(to_python(solution.x), static_cast<int>(solution.outcome), history);
}

nb::object few_eigenpairs(nb::handle given_a, nb::handle given_start, const nb::dict& settings) {
  const sparse::Operator a = operator_from(given_a);
  const Tensor start = convert(given_start, As<Tensor>());
  const sparse::LanczosOptions options{.count = setting<int64_t>(settings, "count"),
                                       .wanted = setting<sparse::Wanted>(settings, "wanted"),
                                       .tolerance = setting<double>(settings, "tolerance"),
                                       .basis_size = setting<std::optional<int64_t>>(settings, "basis_size"),
                                       .max_restarts = setting<std::optional<int64_t>>(settings, "max_restarts")};
  const linalg::Eigen pairs = [&] {
    const Interruptible interruptible;
    return sparse::eigsh(a, start, options);
  }();
  return to_python(std::vector{pairs.values, pairs.vectors});
}

Tensor apply_operator(const NativeOperator& map, const Tensor& x) { return map.apply(x); }

template <auto make>
NativeOperator preconditioner(const Matrix& a) {
  return {make(a)};
}

nb::object read_market_file(const std::string& path, nb::handle given_options) {
  const TensorOptions options = convert(given_options, As<TensorOptions>());
  const std::variant<Matrix, Tensor> content = [&] {
    const nb::gil_scoped_release released;
    return sparse::read_matrix_market(path, options);
  }();
  return content.index() == 0 ? nb::cast(std::get<Matrix>(content)) : to_python(std::get<Tensor>(content));
}

void bind_matrix(nb::module_& module) {
  nb::class_<Matrix>(module, "Matrix")
      .def_prop_ro("format", [](const Matrix& a) { return static_cast<int>(a.format()); })
      .def_prop_ro("shape", [](const Matrix& a) { return to_python(a.shape()); });
  define(module, "csr", Matrix::csr);
  define(module, "csc", Matrix::csc);
  define(module, "coo", Matrix::coo);
  define(module, "bsr", Matrix::bsr);
  define(module, "ell", Matrix::ell);
  define(module, "from_dense", Matrix::from_dense);
  define(module, "values", Method<&Matrix::values>::call);
  define(module, "indices", Method<&Matrix::indices>::call);
  define(module, "offsets", Method<&Matrix::offsets>::call);
  define(module, "rows", Method<&Matrix::rows>::call);
  define(module, "with_values", Method<&Matrix::with_values>::call);
  define(module, "transposed", Method<&Matrix::transposed>::call);
  define(module, "to", Method<&Matrix::to>::call);
  define(module, "to_blocks", Method<&Matrix::to_blocks>::call);
  define(module, "dense", Method<&Matrix::dense>::call);
  define(module, "diagonal", Method<&Matrix::diagonal>::call);
}

}  // namespace

void bind_sparse(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("sparse");
  bind_matrix(module);
  define<Tensor, const Matrix&, const Tensor&>(module, "times_dense", sparse::matmul);
  define<Tensor, const Tensor&, const Matrix&>(module, "dense_times", sparse::matmul);
  define<Matrix, const Matrix&, const Matrix&>(module, "times_sparse", sparse::matmul);
  define(module, "add", sparse::add);
  define(module, "sddmm", sparse::sddmm);
  define(module, "solve_triangular", sparse::solve_triangular);

  const nb::class_<NativeOperator> native_operator(module, "Operator");
  define(module, "apply", apply_operator);
  define(module, "jacobi", preconditioner<sparse::jacobi>);
  define(module, "ilu0", preconditioner<sparse::ilu0>);
  define(module, "ic0", preconditioner<sparse::ic0>);
  module.def("cg", solve_with<sparse::cg>);
  module.def("bicgstab", solve_with<sparse::bicgstab>);
  module.def("gmres", solve_with<sparse::gmres>);
  module.def("eigsh", few_eigenpairs);

  module.def("read", read_market_file);
  define<void, const std::string&, const Matrix&, const std::string&>(module, "write", sparse::write_matrix_market);
  define<void, const std::string&, const Tensor&, const std::string&>(module, "write_dense",
                                                                      sparse::write_matrix_market);
}

}  // namespace treadle::python
