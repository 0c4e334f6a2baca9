#pragma once

#include "treadle/array/elementwise.h"

namespace treadle {

/// As Python's `start:stop:step`.
struct Slice {
  std::optional<int64_t> start = std::nullopt;
  std::optional<int64_t> stop = std::nullopt;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};

/// A tensor holds integers or a mask. An integer in it that is out of range makes the next read from the device throw.
using Subscript = std::variant<int64_t, Slice, NewAxis, Ellipsis, Tensor>;

/// NumPy's `x[subscripts]`: a view, unless there is a tensor among them, or an integer for every axis. A mask waits for
/// the device, to learn the shape.
TREADLE_API Tensor index(const Tensor& x, const std::vector<Subscript>& subscripts);

/// NumPy's `x[subscripts] = value`. Of several values for one element, the last stays. Every view of the same array
/// sees the change, and expressions that were formed earlier do not.
TREADLE_API void assign(const Tensor& x, const std::vector<Subscript>& subscripts, const TensorLike& value);
/// Assigns to all of `x`, but refuses a value of a higher kind, such as floats for integers.
TREADLE_API void copyto(const Tensor& x, const TensorLike& value);

inline void operator+=(const Tensor& x, const TensorLike& other) { copyto(x, x + other); }
inline void operator-=(const Tensor& x, const TensorLike& other) { copyto(x, x - other); }
inline void operator*=(const Tensor& x, const TensorLike& other) { copyto(x, x * other); }
inline void operator/=(const Tensor& x, const TensorLike& other) { copyto(x, x / other); }

/// With no axis, from the flattened tensor.
TREADLE_API Tensor take(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis = std::nullopt);
TREADLE_API Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis = -1);

/// How many elements apart the neighbours along each axis are.
TREADLE_API Shape strides(const Tensor& x);
/// A view of the array that `x` is part of, starting `offset` elements after the first of `x`. It must stay within that
/// array, and can be assigned to unless its axes interleave or repeat elements.
TREADLE_API Tensor as_strided(const Tensor& x, const Shape& shape, const Shape& strides, int64_t offset = 0);

}  // namespace treadle
