#pragma once

#include "treadle/array/types.h"

// Positions are int64. NaN sorts last, and complex numbers sort by their real parts first.
namespace treadle {

/// The first such position; with no axis, in the flattened tensor. NaN wins, except in the `nan` forms.
TREADLE_API Tensor argmax(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);
TREADLE_API Tensor argmin(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);
/// These give -1 where all are NaN.
TREADLE_API Tensor nanargmax(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);
TREADLE_API Tensor nanargmin(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);

/// Both are stable.
TREADLE_API Tensor sort(const Tensor& x, int64_t axis = -1, bool descending = false);
TREADLE_API Tensor argsort(const Tensor& x, int64_t axis = -1, bool descending = false);

/// Whether a value goes before or after its equals.
enum class SearchSide : uint8_t { left, right };
/// Where each of `values` would go in the vector `sorted`.
TREADLE_API Tensor searchsorted(const Tensor& sorted, const TensorLike& values, SearchSide side = SearchSide::left);

// These wait for the device, to learn the shape.

/// The coordinates of the elements that are not zero: a vector for each axis.
TREADLE_API std::vector<Tensor> nonzero(const Tensor& x);

/// What is not read is not computed. NaNs all differ.
struct Unique {
  Tensor values;           ///< In ascending order.
  Tensor indices;          ///< Of each value's first occurrence in the flattened tensor.
  Tensor inverse_indices;  ///< Of each element in `values`.
  Tensor counts;
};
TREADLE_API Unique unique_all(const Tensor& x);

}  // namespace treadle
