#include <algorithm>

#include "array/operands.h"
#include "base/math.h"
#include "kernels/sparse/sparse.h"
#include "ops/sparse.h"
#include "runtime/context.h"
#include "sparse/conversions.h"
#include "sparse/operand.h"
#include "treadle/cancel.h"

namespace treadle::sparse {
namespace {

Matrix without_entries(const Shape& shape, const TensorOptions& options) {
  return assembled(shape, {zeros({0}, {DType::i64, options.device}), zeros({0}, options)});
}

Matrix product_by_merging(const Matrix& a, const Matrix& b, DType dtype) {
  const Shape shape{a.shape()[0], b.shape()[1]};
  const int64_t longest = ceil_power_of_two(a.pattern().by_rows().longest_row);
  const std::vector<Tensor> left = compressed(a, dtype);
  const std::vector<Tensor> right = compressed(b, dtype);
  const Tensor ends =
      cumulative_sum(lazy::defer("matmul", ops::merged_lengths, left, right, shape[1], longest), 0, true);
  eval(ends);
  const int64_t count = read_integer(index(ends, {-1}));
  require<Unsupported>(count < most_entries, "matmul: {} entries are too many for 32-bit indices", count);
  if (count == 0) return without_entries(shape, {dtype, a.device()});
  const Tensor offsets = astype(ends, DType::i32);
  const std::vector<Tensor> rows =
      lazy::defer("matmul", ops::merged_rows, left, right, shape[1], longest, offsets, count);
  eval({offsets, rows[0], rows[1]});
  return {std::make_shared<Pattern>(Format::csr, shape, offsets, rows[0]), rows[1]};
}

/// Lists the products of entries and sorts them, a batch at a time so that the workspace follows the result's size.
Matrix product_by_sorting(const Matrix& a, const Matrix& b, DType dtype) {
  const Shape shape{a.shape()[0], b.shape()[1]};
  const std::vector<Tensor> left = compressed(a, dtype);
  const std::vector<Tensor> right = compressed(b, dtype);
  const Tensor rows = segment_of_each(left[0], left[1].size());
  const Tensor firsts = cumulative_sum(take(diff(right[0]), left[1]), 0, true);
  eval({rows, firsts});
  const int64_t products = read_integer(index(firsts, {-1}));
  if (products == 0) return without_entries(shape, {dtype, a.device()});

  std::vector<Tensor> keys;
  std::vector<Tensor> values;
  std::optional<Entries> open_row;
  int64_t kept = left[1].size() + right[1].size();
  for (int64_t begin = 0; begin < products;) {
    CancellationScope::check();
    const int64_t end = std::min(products, begin + floor_power_of_two(std::max<int64_t>(kept / 2, 1 << 18)));
    const Tensor product = arange(begin, end, 1, {DType::i64, a.device()});
    const Tensor of_a = astype(searchsorted(firsts, product, SearchSide::right) - 1, DType::i32);
    const Tensor of_b = take(right[0], take(left[1], of_a)) + (product - take(firsts, of_a));
    Entries batch{keys_of({take(rows, of_a), take(right[1], of_b)}, shape), take(left[2], of_a) * take(right[2], of_b)};
    if (open_row) batch = {concat({open_row->keys, batch.keys}), concat({open_row->values, batch.values})};
    eval({batch.keys, batch.values});
    batch = merged(batch);
    begin = end;

    // The last row may go on in the next batch.
    const Tensor last = index(batch.keys, {-1});
    const int64_t closed =
        end == products ? batch.keys.size() : read_integer(searchsorted(batch.keys, last - last % shape[1]));
    keys.push_back(index(batch.keys, {Slice{0, closed}}));
    values.push_back(index(batch.values, {Slice{0, closed}}));
    open_row = {index(batch.keys, {Slice{closed}}), index(batch.values, {Slice{closed}})};
    kept += closed;
  }
  const Entries all{concat(keys), concat(values)};
  eval({all.keys, all.values});
  return assembled(shape, all);
}

}  // namespace

Tensor matmul(const Matrix& a, const Tensor& x) {
  const ByRows& rows = a.pattern().by_rows();
  const lazy::Routine routine;
  const DenseOperand operand("matmul", a, x);
  const Tensor& columns = operand.columns;
  if (rows.indices.size() == 0 || columns.size() == 0)
    return operand.shaped_alike(zeros({a.shape()[0], columns.shape()[1]}, linalg::options_of(columns)));
  return routine.finish(
      operand.shaped_alike(lazy::defer("matmul", ops::sparse_product, compressed(a, columns.dtype()), rows.granule_rows,
                                       rows.longest_row > kernels::sparse::longest_short_row, columns)));
}

Tensor matmul(const Tensor& x, const Matrix& a) {
  require(!x.shape().empty() && x.shape().size() <= 2 && x.shape().back() == a.shape()[0],
          "matmul: a matrix of shape {} needs a vector or matrix with {} columns before it, got the shape {}",
          a.shape(), a.shape()[0], x.shape());
  if (x.shape().size() == 1) return matmul(a.transposed(), x);
  return copy(matrix_transpose(matmul(a.transposed(), matrix_transpose(array::beside(x, a.values())))));
}

Matrix matmul(const Matrix& a, const Matrix& given_b) {
  constexpr int64_t longest_walked_row = 1024;
  require(a.shape()[1] == given_b.shape()[0], "matmul: the shapes {} and {} do not fit", a.shape(), given_b.shape());
  if (a.device() != given_b.device()) lazy::fail_apart("matmul", *a.device().context(), *given_b.device().context());
  const DType dtype = result_type(a.dtype(), given_b.dtype());
  const Matrix b = canonical(given_b);
  const int64_t longest_of_a = a.pattern().by_rows().longest_row;
  const int64_t longest_of_b = b.pattern().by_rows().longest_row;
  if (longest_of_a == 0 || longest_of_b == 0) return without_entries({a.shape()[0], b.shape()[1]}, {dtype, a.device()});
  const bool merges = longest_of_a <= kernels::sparse::longest_merged_row(a.device().context()->capabilities()) &&
                      longest_of_b <= longest_walked_row;
  return merges ? product_by_merging(a, b, dtype) : product_by_sorting(a, b, dtype);
}

Matrix sddmm(const Matrix& places, const Tensor& a, const Tensor& b) {
  require(a.shape().size() == 2 && b.shape().size() == 2 && a.shape()[1] == b.shape()[0] &&
              Shape{a.shape()[0], b.shape()[1]} == places.shape(),
          "sddmm: the product of the shapes {} and {} must have the shape {}", a.shape(), b.shape(), places.shape());
  const Matrix csr = canonical(places);
  const auto [rows, columns] = csr.pattern().places();
  const auto lines = [&](const Tensor& x, const Tensor& which) { return take(linalg::as_floats(x), which, 0); };
  return csr.with_values(
      sum(lines(array::beside(a, rows), rows) * lines(matrix_transpose(array::beside(b, rows)), columns), 1));
}

}  // namespace treadle::sparse
