#pragma once

#include "kernels/fft/complex.h"

namespace treadle::kernels::fourier {

/// The forward transform of a few points in registers, as straight-line code. A prime count costs its square.
std::vector<Complex> butterfly(const std::vector<Complex>& points);

}  // namespace treadle::kernels::fourier
