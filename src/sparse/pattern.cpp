#include "sparse/pattern.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/math.h"
#include "kernels/sparse/sparse.h"
#include "sparse/conversions.h"
#include "treadle/primitives.h"

namespace treadle::sparse {
namespace {

ByRows studied(const Tensor& offsets, const Tensor& indices, std::optional<Tensor> sources) {
  const int64_t rows = offsets.size() - 1;
  const Tensor row_ends = index(offsets, {Slice{1}}) + counting(rows, offsets);
  const Tensor granule_rows =
      offsets_of(row_ends, ceil_div(rows + indices.size(), kernels::sparse::granule), kernels::sparse::granule);
  eval({offsets, indices, sources.value_or(indices), granule_rows});
  return {offsets, indices, std::move(sources), granule_rows, rows > 0 ? read_integer(max(diff(offsets))) : 0};
}

/// A row's level is one more than the highest among those that it needs.
Levels find_levels(const ByRows& pattern, Triangle triangle) {
  const std::vector<int32_t> offsets = pattern.offsets.to_vector<int32_t>();
  const std::vector<int32_t> indices = pattern.indices.to_vector<int32_t>();
  const auto rows = static_cast<int32_t>(offsets.size() - 1);
  std::vector<int32_t> level_of(rows, -1);
  std::vector<int32_t> starts{0};
  for (int32_t turn = 0; turn < rows; ++turn) {
    const int32_t row = triangle == Triangle::lower ? turn : rows - 1 - turn;
    int32_t level = 0;
    // The rows outside the triangle have not had their turn.
    for (int32_t entry = offsets[row]; entry < offsets[row + 1]; ++entry)
      level = std::max(level, level_of[indices[entry]] + 1);
    level_of[row] = level;
    if (level + 1 == std::ssize(starts)) starts.push_back(0);
    ++starts[level + 1];
  }
  const int32_t widest = std::ranges::max(starts);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int32_t> order(rows);
  std::vector<int32_t> next = starts;
  for (int32_t row = 0; row < rows; ++row) order[next[level_of[row]]++] = row;
  const Device device = *pattern.offsets.device();
  return {Tensor(order, {rows}).to(device), Tensor(starts, {std::ssize(starts)}).to(device), widest};
}

}  // namespace

Pattern::Pattern(Format format, Shape shape, Tensor major, Tensor indices, Shape block)
    : format(format),
      shape(std::move(shape)),
      major(std::move(major)),
      indices(std::move(indices)),
      block(std::move(block)) {
  const int64_t entries = this->indices.size() * this->block[0] * this->block[1];
  require<Unsupported>(std::max(this->shape[0], this->shape[1]) + entries < most_entries,
                       "a sparse matrix of shape {} with {} entries is too large for 32-bit indices", this->shape,
                       entries);
  eval({this->major, this->indices});
}

Places Pattern::places() const {
  switch (format) {
    case Format::csr: return {segment_of_each(major, indices.size()), indices};
    case Format::csc: return {indices, segment_of_each(major, indices.size())};
    case Format::coo: return {major, indices};
    case Format::ell:
      return {flattened(broadcast_to(expand_dims(counting(shape[0], indices), 1), indices.shape())),
              flattened(indices)};
    default: {
      const auto within_blocks = [&](const Tensor& of_block, int axis) {
        const Tensor all = expand_dims(of_block, {1, 2}) * block[axis] +
                           expand_dims(counting(block[axis], indices), axis == 0 ? 1 : 0);
        return flattened(broadcast_to(all, {indices.size(), block[0], block[1]}));
      };
      return {within_blocks(segment_of_each(major, indices.size()), 0), within_blocks(indices, 1)};
    }
  }
}

const ByRows& Pattern::by_rows() const {
  return by_rows_.get([&] {
    if (format == Format::csr) return studied(major, indices, std::nullopt);
    const auto [rows, columns] = places();
    const auto [sorted, order] =
        primitives::sort_pairs(where(columns < 0, shape[0], rows), counting(rows.size(), rows));
    const Tensor offsets = offsets_of(sorted, shape[0]);
    eval({offsets, order});
    const Tensor sources = copy(index(order, {Slice{0, read_integer(index(offsets, {-1}))}}));
    return studied(offsets, take(columns, sources), sources);
  });
}

bool Pattern::is_canonical() const {
  return is_canonical_.get([&] {
    if (format != Format::csr) return false;
    return indices.size() < 2 || read_integer(all(diff(keys_of(places(), shape)) > 0)) != 0;
  });
}

const Levels& Pattern::levels(Triangle triangle) const {
  return levels_[static_cast<size_t>(triangle)].get([&] { return find_levels(by_rows(), triangle); });
}

const std::shared_ptr<const Pattern>& Pattern::transposed() const {
  return transposed_.get([&] {
    const Shape turned{shape[1], shape[0]};
    if (format == Format::coo) return std::make_shared<const Pattern>(format, turned, indices, major);
    return std::make_shared<const Pattern>(format == Format::csr ? Format::csc : Format::csr, turned, major, indices);
  });
}

std::vector<Tensor> compressed(const Matrix& a, DType dtype) {
  const ByRows& rows = a.pattern().by_rows();
  return {rows.offsets, rows.indices, asarray(rows.sources ? take(a.values(), *rows.sources) : a.values(), {dtype})};
}

Tensor segment_of_each(const Tensor& offsets, int64_t count) {
  return astype(searchsorted(offsets, counting(count, offsets), SearchSide::right) - 1, DType::i32);
}

Tensor offsets_of(const Tensor& keys, int64_t count, int64_t stride) {
  return astype(searchsorted(keys, counting(count + 1, keys) * stride), DType::i32);
}

Tensor sum_segments(const Tensor& values, const Tensor& offsets) {
  if (!is_complex(values.dtype())) return primitives::segmented_reduce(values, offsets);
  return make_complex(sum_segments(real(values), offsets), sum_segments(imag(values), offsets));
}

}  // namespace treadle::sparse
