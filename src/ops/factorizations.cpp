#include "ops/factorizations.h"

#include "kernels/dense/dense.h"
#include "ops/procedure.h"

namespace treadle::ops {

namespace dense = kernels::dense;
using kernels::Recipe;

Parts solve_lower(const Parts& a, const Parts& b, bool has_unit_diagonal) {
  return call_family("solve_triangular", {a, b}, {type_like(b, b.real.shape())},
                     [=](Recipe& recipe, NumberInputs in, NumberOutputs out) {
                       dense::solve_triangular(recipe, {in[0], in[1], out[0], has_unit_diagonal});
                     })[0];
}

std::vector<Parts> solve_tridiagonal(const Parts& below, const Parts& diagonal, const Parts& above, const Parts& b) {
  const Shape& shape = b.real.shape();
  return call_family("solve_tridiagonal", {below, diagonal, above, b},
                     {type_like(b, shape), {DType::boolean, {shape[0], shape[2]}}},
                     [](Recipe& recipe, NumberInputs in, NumberOutputs out) {
                       dense::solve_tridiagonal(recipe, {{in[0], in[1], in[2]}, in[3], out[0], out[1].parts});
                     });
}

std::vector<Parts> lu(const Parts& a, bool tf32) {
  const Shape& shape = a.real.shape();
  return call_family("lu", {a}, {type_like(a, shape), {DType::i32, {shape[0], min(shape[1], shape[2])}}},
                     [=](Recipe& recipe, NumberInputs in, NumberOutputs out) {
                       dense::factor_lu(recipe, {in[0], out[0], out[1].parts, tf32});
                     });
}

Value row_order(const Value& pivots, const Expr& rows) {
  const auto schedule = [](Recipe& recipe, NumberInputs in, NumberOutputs out) {
    dense::find_row_order(recipe, in[0].real, out[0].parts);
  };
  return call_family("row_order", {{pivots}}, {{DType::i32, {pivots.shape()[0], rows}}}, schedule)[0].real;
}

Parts cholesky(const Parts& a) {
  return call_family(
      "cholesky", {a}, {type_like(a, a.real.shape())},
      [](Recipe& recipe, NumberInputs in, NumberOutputs out) { dense::factor_cholesky(recipe, {in[0], out[0]}); })[0];
}

std::vector<Parts> qr(const Parts& a, bool is_complete) {
  const Shape& shape = a.real.shape();
  const Expr inner = is_complete ? shape[1] : min(shape[1], shape[2]);
  return call_family(
      "qr", {a}, {type_like(a, {shape[0], shape[1], inner}), type_like(a, {shape[0], inner, shape[2]})},
      [](Recipe& recipe, NumberInputs in, NumberOutputs out) { dense::factor_qr(recipe, {in[0], out[0], out[1]}); });
}

std::vector<Parts> eigh(const Parts& a, bool is_small) {
  const Shape& shape = a.real.shape();
  return call_family("eigh", {a}, {{a.real.dtype(), {shape[0], shape[1]}}, type_like(a, shape)},
                     [=](Recipe& recipe, NumberInputs in, NumberOutputs out) {
                       const auto decompose = is_small ? dense::decompose_small_hermitian : dense::decompose_hermitian;
                       decompose(recipe, {in[0], out[0].parts, out[1]});
                     });
}

std::vector<Parts> small_svd(const Parts& a, bool is_complete) {
  const Shape& shape = a.real.shape();
  return call_family("svd", {a},
                     {type_like(a, {shape[0], shape[1], shape[is_complete ? 1 : 2]}),
                      {a.real.dtype(), {shape[0], shape[2]}},
                      type_like(a, {shape[0], shape[2], shape[2]})},
                     [](Recipe& recipe, NumberInputs in, NumberOutputs out) {
                       dense::decompose_small(recipe, {in[0], out[0], out[1].parts, out[2]});
                     });
}

Parts jacobi_sweep(const Parts& a, const Expr& judged_runs, double tolerance) {
  return call_family("jacobi_sweep", {a}, {type_like(a, a.real.shape())},
                     [=](Recipe& recipe, NumberInputs in, NumberOutputs out) {
                       dense::sweep_blocks(recipe, {in[0], out[0], judged_runs * 4, tolerance});
                     })[0];
}

}  // namespace treadle::ops
