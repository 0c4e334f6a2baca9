#include "sparse/conversions.h"

#include "base/error.h"
#include "linalg/arguments.h"
#include "treadle/primitives.h"

namespace treadle::sparse {
namespace {

DType key_type(const Shape& shape) { return shape[0] * shape[1] < most_entries ? DType::i32 : DType::i64; }

Entries entries_of(const Matrix& a) {
  const std::vector<Tensor> rows = compressed(a, a.dtype());
  return {keys_of({segment_of_each(rows[0], rows[1].size()), rows[1]}, a.shape()), rows[2]};
}

Matrix padded_rows(const Matrix& csr) {
  const ByRows& rows = csr.pattern().by_rows();
  const Tensor entries =
      linalg::as_column(index(rows.offsets, {Slice{0, -1}})) + counting(rows.longest_row, rows.offsets);
  const Tensor exists = entries < linalg::as_column(index(rows.offsets, {Slice{1}}));
  const auto padded = [&](const Tensor& x, int padding) {
    return where(exists, take(x, where(exists, entries, 0)), padding);
  };
  const Tensor columns = padded(rows.indices, -1);
  return {std::make_shared<Pattern>(Format::ell, csr.shape(), columns, columns), padded(csr.values(), 0)};
}

}  // namespace

Tensor keys_of(const Places& places, const Shape& shape) {
  return astype(places.rows, key_type(shape)) * shape[1] + places.columns;
}

Entries merged(const Entries& entries) {
  const auto [sorted, order] =
      primitives::sort_pairs(entries.keys, arange(0, entries.keys.size(), 1, {DType::i32, entries.keys.device()}));
  eval({sorted, order});
  const auto [keys, lengths] = primitives::run_lengths(sorted);
  const Tensor values = take(entries.values, order);
  Entries result{keys, keys.size() == sorted.size() ? values : sum_segments(values, cumulative_sum(lengths, 0, true))};
  eval({result.keys, result.values});
  return result;
}

Matrix assembled(const Shape& shape, const Entries& entries) {
  return {std::make_shared<Pattern>(Format::csr, shape, offsets_of(entries.keys, shape[0], shape[1]),
                                    astype(entries.keys % shape[1], DType::i32)),
          entries.values};
}

Matrix canonical(const Matrix& a) {
  return a.pattern().is_canonical() ? a : assembled(a.shape(), merged(entries_of(a)));
}

Matrix Matrix::from_dense(const Tensor& dense) {
  require(dense.shape().size() == 2, "a sparse matrix needs two axes, got the shape {}", dense.shape());
  const Tensor elements = flattened(linalg::as_floats(dense));
  const Tensor keys = astype(nonzero(elements)[0], key_type(dense.shape()));
  return assembled(dense.shape(), {keys, take(elements, keys)});
}

Matrix Matrix::to(Format format) const {
  if (format == Format::bsr) return to_blocks(1, 1);
  if (format == Format::csc) return canonical(transposed()).transposed();
  const Matrix csr = canonical(*this);
  if (format == Format::csr) return csr;
  if (format == Format::ell) return padded_rows(csr);
  const auto [rows, columns] = csr.pattern().places();
  return {std::make_shared<Pattern>(Format::coo, shape(), rows, columns), csr.values()};
}

Matrix Matrix::to_blocks(int64_t height, int64_t width) const {
  require(height > 0 && width > 0 && shape()[0] % height == 0 && shape()[1] % width == 0,
          "blocks of {} by {} do not divide a matrix of shape {}", height, width, shape());
  const Matrix csr = canonical(*this);
  const auto [rows, columns] = csr.pattern().places();
  const Shape grid{shape()[0] / height, shape()[1] / width};
  const Unique used = unique_all(keys_of({floor_divide(rows, height), floor_divide(columns, width)}, grid));
  const Tensor blocks = zeros({used.values.size(), height, width}, linalg::options_of(values_));
  assign(blocks, {used.inverse_indices, rows % height, columns % width}, csr.values());
  return {std::make_shared<Pattern>(Format::bsr, shape(), offsets_of(used.values, grid[0], grid[1]),
                                    astype(used.values % grid[1], DType::i32), Shape{height, width}),
          blocks};
}

Matrix Matrix::transposed() const {
  if (format() != Format::bsr && format() != Format::ell) return {pattern_->transposed(), values_};
  const Matrix csc = canonical(*this).transposed();
  return format() == Format::ell ? csc.to(Format::ell) : csc.to_blocks(pattern_->block[1], pattern_->block[0]);
}

Tensor Matrix::dense() const {
  const Matrix csr = canonical(*this);
  const auto [rows, columns] = csr.pattern().places();
  Tensor elements = zeros(shape(), linalg::options_of(values_));
  assign(elements, {rows, columns}, csr.values());
  return elements;
}

Tensor Matrix::diagonal(int64_t k) const {
  const int64_t first = std::max<int64_t>(-k, 0);
  const int64_t end = std::min(shape()[0], shape()[1] - k);
  if (k <= -shape()[0] || k >= shape()[1]) return zeros({0}, linalg::options_of(values_));
  const auto [rows, columns] = pattern_->places();
  const Tensor kept = where(reshape(equal(columns - rows, k), values_.shape()), values_, 0);
  return copy(index(matmul(with_values(kept), ones({shape()[1]}, linalg::options_of(values_))), {Slice{first, end}}));
}

Matrix add(const Matrix& a, const Matrix& b) {
  require(a.shape() == b.shape(), "add: the shapes {} and {} differ", a.shape(), b.shape());
  const Entries first = entries_of(a);
  const Entries second = entries_of(b);
  return assembled(a.shape(), merged({concat({first.keys, second.keys}), concat({first.values, second.values})}));
}

}  // namespace treadle::sparse
