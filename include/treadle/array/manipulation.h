#pragma once

#include "treadle/array/types.h"

namespace treadle {

// These give views.

/// One size may be -1. If the strides allow no view, the result is a new array, or with `may_copy` off an error.
TREADLE_API Tensor reshape(const Tensor& x, const Shape& shape, bool may_copy = true);
TREADLE_API Tensor permute_dims(const Tensor& x, const std::vector<int64_t>& axes);
TREADLE_API Tensor swapaxes(const Tensor& x, int64_t a, int64_t b);
TREADLE_API Tensor matrix_transpose(const Tensor& x);
TREADLE_API Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);
/// `axes` are positions in the result.
TREADLE_API Tensor expand_dims(const Tensor& x, const Axes& axes);
/// By default, every axis of size 1.
TREADLE_API Tensor squeeze(const Tensor& x, const Axes& axes = {});
TREADLE_API Tensor flip(const Tensor& x, const Axes& axes = {});
/// Diagonal `k` of two axes, as the last axis.
TREADLE_API Tensor diagonal(const Tensor& x, int64_t k = 0, int64_t row_axis = 0, int64_t column_axis = 1);
TREADLE_API Tensor broadcast_to(const Tensor& x, const Shape& shape);
TREADLE_API std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors);
TREADLE_API std::vector<Tensor> unstack(const Tensor& x, int64_t axis = 0);
/// The parts before, between and after the positions.
TREADLE_API std::vector<Tensor> split(const Tensor& x, const std::vector<int64_t>& positions, int64_t axis = 0);

TREADLE_API Shape broadcast_shapes(const Shape& a, const Shape& b);

// These give new arrays. With no axis, they work on flattened tensors.

TREADLE_API Tensor concat(const std::vector<Tensor>& tensors, std::optional<int64_t> axis = 0);
TREADLE_API Tensor stack(const std::vector<Tensor>& tensors, int64_t axis = 0);
TREADLE_API Tensor tile(const Tensor& x, const std::vector<int64_t>& repetitions);
/// A tensor of counts waits for the device, to learn the shape.
TREADLE_API Tensor repeat(const Tensor& x, const TensorLike& counts, std::optional<int64_t> axis = std::nullopt);
/// One shift for each axis, or one for all.
TREADLE_API Tensor roll(const Tensor& x, const std::vector<int64_t>& shifts, const Axes& axes = {});

/// `symmetric` repeats the edge, and `reflect` does not.
enum class Padding : uint8_t { constant, reflect, edge, wrap, symmetric };
/// An amount before and after each axis.
TREADLE_API Tensor pad(const Tensor& x, const std::vector<std::pair<int64_t, int64_t>>& widths,
                       Padding mode = Padding::constant, const Literal& constant = 0);

}  // namespace treadle
