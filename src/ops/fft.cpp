#include "ops/fft.h"

#include "base/error.h"
#include "graph/primitives/fft.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

using kernels::FftKind;

/// `x` is interleaved, unless it is real, and so is the result.
Value fourier_transform(FftKind kind, const Value& x, int64_t axis, int64_t length, double scale) {
  constexpr int64_t longest = int64_t{1} << 30;
  require(is_float(x.dtype()), "a Fourier transform needs floats, got {}", x.dtype());
  require(length > 0 && length <= longest, "a Fourier transform needs 1 to 2^30 points, got {}", length);
  const int rank = x.rank() - (kind == FftKind::real_to_half ? 0 : 1);
  const int along = normalize_axis(axis, rank);
  const int64_t bins = length / 2 + 1;

  Shape shape = x.shape();
  shape[along] = kind == FftKind::half_to_real ? bins : length;
  const Value points = hints().decide(equal(x.shape()[along], shape[along]))
                           ? conform(x, shape, "the points")
                           : reindex(x, shape, [](const Coordinates& at) { return at; });

  shape.resize(rank);
  shape[along] = kind == FftKind::real_to_half ? bins : length;
  if (kind != FftKind::half_to_real) shape.emplace_back(2);
  const Value y = apply_primitive(graph::Fft(kind, along, length), {widen(points)}, {compute_type(x.dtype()), shape});
  return scale == 1 ? y : y * scale;
}

}  // namespace

Parts fft(const Parts& x, int64_t axis, int64_t length, double scale) {
  return deinterleave(fourier_transform(FftKind::forward, interleave(x), axis, length, scale));
}

Parts inverse_fft(const Parts& x, int64_t axis, int64_t length, double scale) {
  return deinterleave(fourier_transform(FftKind::inverse, interleave(x), axis, length, scale));
}

Parts real_fft(const Value& x, int64_t axis, int64_t length, double scale) {
  return deinterleave(fourier_transform(FftKind::real_to_half, x, axis, length, scale));
}

Value inverse_real_fft(const Parts& x, int64_t axis, int64_t length, double scale) {
  return fourier_transform(FftKind::half_to_real, interleave(x), axis, length, scale);
}

}  // namespace treadle::ops
