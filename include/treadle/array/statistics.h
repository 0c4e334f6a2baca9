#pragma once

#include "treadle/array/types.h"

// With `keepdims`, the reduced axes stay, with size 1.
namespace treadle {

/// By default, booleans and integers accumulate in 64 bits.
TREADLE_API Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdims = false,
                       std::optional<DType> dtype = std::nullopt);
TREADLE_API Tensor prod(const Tensor& x, const Axes& axes = {}, bool keepdims = false,
                        std::optional<DType> dtype = std::nullopt);
/// With `include_initial`, the result starts with 0, or with 1.
TREADLE_API Tensor cumulative_sum(const Tensor& x, int64_t axis, bool include_initial = false,
                                  std::optional<DType> dtype = std::nullopt);
TREADLE_API Tensor cumulative_prod(const Tensor& x, int64_t axis, bool include_initial = false,
                                   std::optional<DType> dtype = std::nullopt);

/// NaN if any element is. There must be an element.
TREADLE_API Tensor min(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
TREADLE_API Tensor max(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
TREADLE_API Tensor all(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
TREADLE_API Tensor any(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
TREADLE_API Tensor count_nonzero(const Tensor& x, const Axes& axes = {}, bool keepdims = false);

TREADLE_API Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The sum of squared deviations is divided by the count less `correction`. NumPy calls the second `std`.
TREADLE_API Tensor var(const Tensor& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
TREADLE_API Tensor stddev(const Tensor& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);

TREADLE_API Tensor median(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// How a quantile between two elements is found.
enum class Interpolation : uint8_t { linear, lower, higher, nearest, midpoint };
/// The result's first axis is that of `fractions`, which are from 0 to 1.
TREADLE_API Tensor quantile(const Tensor& x, const std::vector<double>& fractions, const Axes& axes = {},
                            bool keepdims = false, Interpolation method = Interpolation::linear);

/// These pass over NaNs. Where all are NaN, so is the result, except that of a sum or a product.
TREADLE_API Tensor nansum(const Tensor& x, const Axes& axes = {}, bool keepdims = false,
                          std::optional<DType> dtype = std::nullopt);
TREADLE_API Tensor nanprod(const Tensor& x, const Axes& axes = {}, bool keepdims = false,
                           std::optional<DType> dtype = std::nullopt);
TREADLE_API Tensor nanmin(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
TREADLE_API Tensor nanmax(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
TREADLE_API Tensor nanmean(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
TREADLE_API Tensor nanvar(const Tensor& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
TREADLE_API Tensor nanstd(const Tensor& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
TREADLE_API Tensor nanmedian(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
TREADLE_API Tensor nanquantile(const Tensor& x, const std::vector<double>& fractions, const Axes& axes = {},
                               bool keepdims = false, Interpolation method = Interpolation::linear);

/// The differences between neighbours, taken `order` times.
TREADLE_API Tensor diff(const Tensor& x, int64_t order = 1, int64_t axis = -1);
TREADLE_API Tensor softmax(const Tensor& x, const Axes& axes = -1);

}  // namespace treadle
