// Makes matrices from users' arrays, which it checks.
#include "base/error.h"
#include "linalg/arguments.h"
#include "sparse/pattern.h"

namespace treadle::sparse {
namespace {

/// Values, and checks on the indices that come with them.
class Ingredients {
 public:
  Ingredients(const Shape& shape, const Tensor& given, size_t rank) : values(copy(linalg::as_floats(given))) {
    require(shape.size() == 2 && shape[0] >= 0 && shape[1] >= 0, "a sparse matrix needs two sizes, got {}", shape);
    require<Unsupported>(std::max(shape[0], shape[1]) < most_entries, "the shape {} is too large for 32-bit indices",
                         shape);
    require(values.shape().size() == rank, "the values need {} axes, got the shape {}", rank, values.shape());
  }

  /// From `lowest` up to `end`.
  Tensor indices(std::string_view name, const Tensor& given, const Shape& shape, int64_t end, int lowest = 0) const {
    require((is_integer(given.dtype()) || given.size() == 0) && given.shape() == shape,
            "the {} must be integers of shape {}, got {} of shape {}", name, shape, given.dtype(), given.shape());
    if (given.size() == 0) return zeros(shape, {DType::i32, values.device()});
    const Tensor near = asarray(given, {.device = values.device()});
    const std::vector<int64_t> bounds = astype(stack({min(near), max(near)}), DType::i64).to_vector<int64_t>();
    for (const int64_t bound : bounds)
      require(bound >= lowest && bound < end, "the {} must be from {} to {}, but one is {}", name, lowest, end - 1,
              bound);
    return astype(near, DType::i32);
  }

  Matrix compressed(Format format, const Shape& shape, const Tensor& given_indices, const Tensor& given_offsets,
                    const Shape& block = {1, 1}) const {
    const int major = format == Format::csc ? 1 : 0;
    const int64_t count = values.shape()[0];
    const Tensor minor = indices(major == 0 ? "columns" : "rows", given_indices, {count}, shape[1 - major] / block[1]);
    const Tensor offsets = indices("offsets", given_offsets, {shape[major] / block[0] + 1}, count + 1);
    const Tensor is_wrong =
        any(diff(offsets) < 0) | not_equal(index(offsets, {0}), 0) | not_equal(index(offsets, {-1}), count);
    require(read_integer(is_wrong) == 0, "the offsets must go from 0 to {}, and never fall", count);
    return {std::make_shared<Pattern>(format, shape, offsets, minor, block), values};
  }

  const Tensor values;
};

}  // namespace

Matrix Matrix::csr(const Shape& shape, const Tensor& values, const Tensor& columns, const Tensor& offsets) {
  return Ingredients(shape, values, 1).compressed(Format::csr, shape, columns, offsets);
}

Matrix Matrix::csc(const Shape& shape, const Tensor& values, const Tensor& rows, const Tensor& offsets) {
  return Ingredients(shape, values, 1).compressed(Format::csc, shape, rows, offsets);
}

Matrix Matrix::coo(const Shape& shape, const Tensor& values, const Tensor& rows, const Tensor& columns) {
  const Ingredients given(shape, values, 1);
  const Tensor major = given.indices("rows", rows, values.shape(), shape[0]);
  return {
      std::make_shared<Pattern>(Format::coo, shape, major, given.indices("columns", columns, values.shape(), shape[1])),
      given.values};
}

Matrix Matrix::bsr(const Shape& shape, const Tensor& blocks, const Tensor& columns, const Tensor& offsets) {
  const Ingredients given(shape, blocks, 3);
  const Shape block{blocks.shape()[1], blocks.shape()[2]};
  require(block[0] > 0 && block[1] > 0 && shape[0] % block[0] == 0 && shape[1] % block[1] == 0,
          "blocks of shape {} do not divide a matrix of shape {}", block, shape);
  return given.compressed(Format::bsr, shape, columns, offsets, block);
}

Matrix Matrix::ell(const Shape& shape, const Tensor& values, const Tensor& columns) {
  const Ingredients given(shape, values, 2);
  require(values.shape()[0] == shape[0], "the values need {} rows, got the shape {}", shape[0], values.shape());
  const Tensor indices = given.indices("columns", columns, values.shape(), shape[1], -1);
  return {std::make_shared<Pattern>(Format::ell, shape, indices, indices), given.values};
}

Format Matrix::format() const { return pattern_->format; }
const Shape& Matrix::shape() const { return pattern_->shape; }
Tensor Matrix::indices() const { return copy(pattern_->indices); }

Tensor Matrix::offsets() const {
  require(format() != Format::coo && format() != Format::ell, "only CSR, CSC and BSR have offsets");
  return copy(pattern_->major);
}

Tensor Matrix::rows() const {
  require(format() == Format::coo, "only COO has an array of rows");
  return copy(pattern_->major);
}

Matrix Matrix::with_values(const Tensor& values) const {
  require(values.shape() == values_.shape(), "the values must have the shape {}, got {}", values_.shape(),
          values.shape());
  return {pattern_, copy(linalg::as_floats(asarray(values, {.device = device()})))};
}

Tensor Matrix::operator()(const Tensor& x) const { return matmul(*this, x); }

}  // namespace treadle::sparse
