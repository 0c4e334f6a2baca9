#pragma once

#include "ops/parts.h"

// Discrete Fourier transforms of `length` points along `axis`, times `scale`. The input is cut or padded with zeros to
// fit. Half types are transformed, and returned, as float32.
namespace treadle::ops {

Parts fft(const Parts& x, int64_t axis, int64_t length, double scale = 1);
/// The transform with positive exponents. It undoes `fft` if `scale` is `1 / length`.
Parts inverse_fft(const Parts& x, int64_t axis, int64_t length, double scale);

/// Bins 0 to `length / 2` of the transform of real points, and back.
Parts real_fft(const Value& x, int64_t axis, int64_t length, double scale = 1);
Value inverse_real_fft(const Parts& x, int64_t axis, int64_t length, double scale);

}  // namespace treadle::ops
