// A factorisation or a solution is multiplied out again, and must give back what it started from.
#include <algorithm>

#include "base/math.h"
#include "kernels/sparse/sparse.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/factorizations.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/sparse.h"
#include "ops/views.h"
#include "reference/products.h"
#include "selftest/problem.h"

namespace treadle::diagnosis {
namespace {

using ops::operator+, ops::operator-, ops::operator*, ops::operator/;

/// 1 from diagonal `lowest` to diagonal `highest`, and else 0.
ops::Value band(int64_t size, int64_t lowest, int64_t highest) {
  const auto is_inside = [&](const ops::Coordinates& at) {
    return select(at[1] - at[0] >= lowest && at[1] - at[0] <= highest, sym::Expr(1), sym::Expr(0));
  };
  return ops::cast(ops::from_formula(DType::i32, {size, size}, is_inside), DType::f32);
}

Array first_input(Arrays in) { return in[0]; }

void add_dense(std::vector<Problem>& problems, int64_t size) {
  const Sizes shape{3, size, size};
  const auto by_lu = [=](Values in) {
    const std::vector<ops::Parts> lu = ops::lu({in[0]}, false);
    const ops::Value order = ops::broadcast_to(ops::expand_dims(ops::row_order(lu[1].real, size), {2}), in[0].shape());
    return ops::matmul(lu[0].real * band(size, -size, -1) + band(size, 0, 0), lu[0].real * band(size, 0, size)) -
           ops::take_along_axis(in[0], order, 1) + in[0];
  };
  const auto by_qr = [](Values in) {
    const std::vector<ops::Parts> qr = ops::qr({in[0]}, false);
    return ops::matmul(qr[0].real, qr[1].real);
  };
  const auto by_cholesky = [=](Values in) {
    const ops::Value shift = band(size, 0, 0) * size;
    const ops::Value lower = ops::cholesky({in[0] + shift}).real;
    return (ops::matmul(lower, ops::transpose(lower, {0, 2, 1})) - shift) * band(size, -size, -1) +
           in[0] * band(size, 0, size);
  };
  const auto by_substitution = [=](Values in) {
    const ops::Value lower = in[1] * band(size, -size, -1) / 8 + band(size, 0, 0);
    return ops::matmul(lower, ops::solve_lower({lower}, {in[0]}, false).real);
  };
  problems.push_back({"lu", "LU and back", DType::f32, {shape}, by_lu, first_input});
  problems.push_back({"qr", "QR and back", DType::f32, {shape}, by_qr, first_input});
  problems.push_back({"cholesky", "Cholesky and back", DType::f32, {shape}, by_cholesky, first_input});
  problems.push_back({"triangular", "solve and back", DType::f32, {shape, shape}, by_substitution, first_input});
}

ops::Value integers(const std::vector<int32_t>& numbers) {
  const std::string bytes(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(int32_t));
  return ops::constant(DType::i32, {std::ssize(numbers)}, SharedBytes::adopt(bytes));
}

/// Of a square matrix. Its entries may repeat.
struct HostRows {
  std::vector<int32_t> offsets{0};
  std::vector<int32_t> indices;

  int64_t rows() const { return std::ssize(offsets) - 1; }
  void end_row() { offsets.push_back(static_cast<int32_t>(indices.size())); }
  ops::SparseRows with(const ops::Value& values) const { return {{integers(offsets)}, {integers(indices)}, {values}}; }

  ops::Value times(const ops::Value& values, const ops::Value& x, bool has_long_rows) const {
    std::vector<int32_t> granule_rows{0};
    for (int32_t row = 0; row < rows();) {
      while (row < rows() && offsets[row + 1] + row < std::ssize(granule_rows) * kernels::sparse::granule) ++row;
      granule_rows.push_back(row);
    }
    return ops::sparse_product(with(values), integers(granule_rows), has_long_rows, {x}).real;
  }

  Array dense(const Array& values) const {
    Array matrix = Array::zeros({rows(), rows()});
    for (int64_t row = 0; row < rows(); ++row) {
      for (int32_t entry = offsets[row]; entry < offsets[row + 1]; ++entry)
        matrix.elements[row * rows() + indices[entry]] += values.elements[entry];
    }
    return matrix;
  }
};

Problem sparse_product(int longest_row, int64_t columns) {
  constexpr int size = 601;
  HostRows a;
  for (int row = 0; row < size; ++row, a.end_row()) {
    for (int i = 0; i < (row % 300 == 7 ? longest_row : row * row % 11); ++i) a.indices.push_back((row + i * i) % size);
  }
  const bool has_long_rows = longest_row > kernels::sparse::longest_short_row;
  return {"sparse_product",
          has_long_rows ? "product with skewed rows" : "product with short rows",
          DType::f32,
          {{std::ssize(a.indices)}, {size, columns}},
          [=](Values in) { return a.times(in[0], in[1], has_long_rows); },
          [=](Arrays in) { return reference::matmul(a.dense(in[0]), in[1]); }};
}

/// Each row but the first needs the one half way to it, so a level ends at each power of two.
Problem sparse_substitution() {
  constexpr int size = 1024;
  HostRows a;
  a.end_row();
  std::vector<int32_t> starts{0};
  for (int row = 1; row < size; ++row, a.end_row()) a.indices.push_back(row / 2);
  for (int end = 1; end <= size; end *= 2) starts.push_back(end);
  const auto and_back = [=](Values in) {
    const ops::Value order = ops::iota(DType::i32, {size}, 0);
    const ops::Value x =
        ops::sparse_substitution(a.with(in[1]), order, integers(starts), size / 2, true, true, {in[0]}).real;
    return x + a.times(in[1], x, false);
  };
  return {"sparse_levels", "solve and back", DType::f32, {{size, 3}, {size - 1}}, and_back, first_input};
}

}  // namespace

std::vector<Problem> solver_problems() {
  std::vector problems{sparse_product(32, 1), sparse_product(5000, 1), sparse_product(5000, 4), sparse_substitution()};
  for (const int64_t size : {7, 77}) add_dense(problems, size);
  return problems;
}

}  // namespace treadle::diagnosis
