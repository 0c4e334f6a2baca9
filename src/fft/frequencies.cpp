#include "base/dtype.h"
#include "base/error.h"
#include "fft/arguments.h"
#include "treadle/array/elementwise.h"
#include "treadle/array/manipulation.h"

namespace treadle::fft {
namespace {

/// Of the first `count` bins; those from `first_negative` on stand for negative frequencies.
Tensor frequencies(int64_t n, int64_t count, int64_t first_negative, double spacing, const TensorOptions& options) {
  require(n > 0, "the number of points must be positive, got {}", n);
  const Device device = options.device.value_or(Device());
  const DType dtype = options.dtype.value_or(default_float(device));
  require(is_float(dtype), "frequencies are floats, got {}", dtype);
  const Tensor bins = arange(0, count, 1, {DType::i64, device});
  const Tensor cycles = astype(where(bins < first_negative, bins, bins - n), compute_type(dtype));
  return astype(cycles / (static_cast<double>(n) * spacing), dtype);
}

Tensor rolled_by_half(const Tensor& x, const Axes& axes, int direction) {
  const std::vector<int64_t> listed = distinct_axes(x, axes, x.shape().size());
  std::vector<int64_t> shifts;
  for (const int64_t axis : listed) shifts.push_back(x.shape()[axis] / 2 * direction);
  return listed.empty() ? copy(x) : roll(x, shifts, listed);
}

}  // namespace

Tensor fftfreq(int64_t n, double spacing, const TensorOptions& options) {
  return frequencies(n, n, (n + 1) / 2, spacing, options);
}

Tensor rfftfreq(int64_t n, double spacing, const TensorOptions& options) {
  return frequencies(n, n / 2 + 1, n, spacing, options);
}

Tensor fftshift(const Tensor& x, const Axes& axes) { return rolled_by_half(x, axes, 1); }
Tensor ifftshift(const Tensor& x, const Axes& axes) { return rolled_by_half(x, axes, -1); }

}  // namespace treadle::fft
