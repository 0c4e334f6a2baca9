#include "treadle/blas.h"

#include "arrays.h"

namespace treadle::python {
namespace {

Tensor blas_matrix(const Tensor& memory, int64_t rows, int64_t columns, int64_t leading, blas::Order order,
                   std::optional<int64_t> batch, int64_t batch_stride, int64_t offset) {
  return blas::matrix(memory, {rows, columns, leading, order, batch, batch_stride}, offset);
}

std::vector<Tensor> rotation(const Tensor& a, const Tensor& b) {
  const auto [r, z, c, s] = blas::rotg(a, b);
  return {r, z, c, s};
}

std::vector<Tensor> modified_rotation(const Tensor& d1, const Tensor& d2, const Tensor& x1, const Tensor& y1) {
  const blas::ModifiedRotation found = blas::rotmg(d1, d2, x1, y1);
  return {found.d1, found.d2, found.x1, found.parameters};
}

}  // namespace

void bind_blas(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("blas");
  define<Tensor, const Tensor&, int64_t, int64_t, int64_t>(module, "vector", blas::vector);
  define(module, "matrix", blas_matrix);
  define(module, "rotg", rotation);
  define(module, "rotmg", modified_rotation);
  define(module, "copy", blas::copy);
  define(module, "swap", blas::swap);
  define(module, "scal", blas::scal);
  define(module, "axpy", blas::axpy);
  define(module, "dot", blas::dot);
  define(module, "dotc", blas::dotc);
  define(module, "dsdot", blas::dsdot);
  define(module, "nrm2", blas::nrm2);
  define(module, "asum", blas::asum);
  define(module, "iamax", blas::iamax);
  define(module, "iamin", blas::iamin);
  define(module, "rot", blas::rot);
  define(module, "rotm", blas::rotm);
  define(module, "gemv", blas::gemv);
  define(module, "symv", blas::symv);
  define(module, "hemv", blas::hemv);
  define(module, "ger", blas::ger);
  define(module, "gerc", blas::gerc);
  define(module, "syr", blas::syr);
  define(module, "her", blas::her);
  define(module, "syr2", blas::syr2);
  define(module, "her2", blas::her2);
  define(module, "trmv", blas::trmv);
  define(module, "trsv", blas::trsv);
  define(module, "gemm", blas::gemm);
  define(module, "gemm_grouped", blas::gemm_grouped);
  define(module, "symm", blas::symm);
  define(module, "hemm", blas::hemm);
  define(module, "syrk", blas::syrk);
  define(module, "herk", blas::herk);
  define(module, "syr2k", blas::syr2k);
  define(module, "her2k", blas::her2k);
  define(module, "trmm", blas::trmm);
  define(module, "trsm", blas::trsm);
}

}  // namespace treadle::python
