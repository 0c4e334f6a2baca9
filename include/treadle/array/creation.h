#pragma once

#include "treadle/array/types.h"

namespace treadle {

/// Where and of what type a new tensor is. What is left out follows from the other arguments, or is the default.
struct TensorOptions {
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
};

/// `x` itself, if it is on a device and suits the options.
TREADLE_API Tensor asarray(const TensorLike& x, const TensorOptions& options = {});
/// The same elements in an array of their own. No memory is copied until one of the two is assigned to.
TREADLE_API Tensor copy(const Tensor& x);

TREADLE_API Tensor full(const Shape& shape, const Literal& value, const TensorOptions& options = {});
TREADLE_API Tensor zeros(const Shape& shape, const TensorOptions& options = {});
TREADLE_API Tensor ones(const Shape& shape, const TensorOptions& options = {});
TREADLE_API Tensor full_like(const Tensor& x, const Literal& value, const TensorOptions& options = {});
TREADLE_API Tensor zeros_like(const Tensor& x, const TensorOptions& options = {});
TREADLE_API Tensor ones_like(const Tensor& x, const TensorOptions& options = {});

TREADLE_API Tensor arange(const Literal& start, const Literal& stop, const Literal& step = 1,
                          const TensorOptions& options = {});
TREADLE_API Tensor linspace(const Literal& start, const Literal& stop, int64_t count, bool endpoint = true,
                            const TensorOptions& options = {});
/// Ones on diagonal `k`, which counts upwards from the main one.
TREADLE_API Tensor eye(int64_t rows, int64_t columns, int64_t k = 0, const TensorOptions& options = {});

/// The elements on and below, or on and above, diagonal `k` of the last two axes; zeros elsewhere.
TREADLE_API Tensor tril(const Tensor& x, int64_t k = 0);
TREADLE_API Tensor triu(const Tensor& x, int64_t k = 0);

/// Cartesian grids have their first two axes swapped.
enum class GridIndexing : uint8_t { cartesian, matrix };
TREADLE_API std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors,
                                         GridIndexing indexing = GridIndexing::cartesian);

}  // namespace treadle
