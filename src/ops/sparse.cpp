#include "ops/sparse.h"

#include "kernels/sparse/sparse.h"
#include "ops/procedure.h"

namespace treadle::ops {
namespace {

std::vector<Parts> followed_by(std::vector<Parts> first, const std::vector<Parts>& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

kernels::sparse::Rows compressed_rows(NumberInputs in, const Expr& columns) {
  return {in[0].real, in[1].real, in[2], columns};
}

kernels::sparse::MergeProblem merge_problem(NumberInputs in, const Expr& columns, int64_t longest_row) {
  const kernels::sparse::Rows b = compressed_rows(in.subspan(3), columns);
  return {compressed_rows(in, b.count()), b, static_cast<int>(longest_row)};
}

Expr sparse_row_count(const SparseRows& a) { return a[0].real.shape()[0] - 1; }

}  // namespace

Parts sparse_product(const SparseRows& a, const Value& granule_rows, bool has_long_rows, const Parts& x) {
  const auto schedule = [=](kernels::Recipe& recipe, NumberInputs in, NumberOutputs out) {
    kernels::sparse::multiply(recipe,
                              {compressed_rows(in, in[4].shape()[0]), in[3].real, has_long_rows, in[4], out[0]});
  };
  return call_family("sparse_product", followed_by(a, {{granule_rows}, x}),
                     {type_like(x, {sparse_row_count(a), x.real.shape()[1]})}, schedule)[0];
}

Value merged_lengths(const SparseRows& a, const SparseRows& b, const Expr& columns, int64_t longest_row) {
  const auto schedule = [=](kernels::Recipe& recipe, NumberInputs in, NumberOutputs out) {
    count_merged(recipe, merge_problem(in, columns, longest_row), out[0].parts);
  };
  return call_family("merged_lengths", followed_by(a, b), {{DType::i32, {sparse_row_count(a)}}}, schedule)[0].real;
}

std::vector<Parts> merged_rows(const SparseRows& a, const SparseRows& b, const Expr& columns, int64_t longest_row,
                               const Value& offsets, const Expr& entries) {
  const auto schedule = [=](kernels::Recipe& recipe, NumberInputs in, NumberOutputs out) {
    merge(recipe, merge_problem(in, columns, longest_row), in[6].real, out[0].parts, out[1]);
  };
  return call_family("merged_rows", followed_by(followed_by(a, b), {{offsets}}),
                     {{DType::i32, {entries}}, type_like(a[2], {entries})}, schedule);
}

Parts sparse_substitution(const SparseRows& a, const Value& order, const Value& starts, const Expr& widest,
                          bool is_lower, bool has_unit_diagonal, const Parts& b) {
  const Expr size = sparse_row_count(a);
  const auto schedule = [=](kernels::Recipe& recipe, NumberInputs in, NumberOutputs out) {
    kernels::sparse::substitute(
        recipe,
        {compressed_rows(in, size), {in[3].real, in[4].real, widest}, is_lower, has_unit_diagonal, in[5], out[0]});
  };
  return call_family("sparse_substitution", followed_by(a, {{order}, {starts}, b}), {type_like(b, b.real.shape())},
                     schedule)[0];
}

Parts incomplete_lu(const SparseRows& a, const Value& order, const Value& starts, const Expr& widest,
                    const Value& diagonals) {
  const Expr size = sparse_row_count(a);
  const auto schedule = [=](kernels::Recipe& recipe, NumberInputs in, NumberOutputs out) {
    kernels::sparse::factor_incompletely(
        recipe, {compressed_rows(in, size), {in[3].real, in[4].real, widest}, in[5].real, out[0]});
  };
  return call_family("incomplete_lu", followed_by(a, {{order}, {starts}, {diagonals}}),
                     {type_like(a[2], a[2].real.shape())}, schedule)[0];
}

}  // namespace treadle::ops
