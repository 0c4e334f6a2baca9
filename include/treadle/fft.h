#pragma once

#include "treadle/array/creation.h"

/// Fourier and cosine transforms, under SciPy's names. A length `n` cuts the input or pads it with zeros. Integers
/// become the device's `default_float`, and half types float32.
namespace treadle::fft {

/// Which direction is divided by the length; `ortho` divides both by its square root.
enum class Norm : uint8_t { backward, ortho, forward };

using Length = std::optional<int64_t>;

TREADLE_API Tensor fft(const Tensor& x, Length n = {}, int64_t axis = -1, Norm norm = Norm::backward);
TREADLE_API Tensor ifft(const Tensor& x, Length n = {}, int64_t axis = -1, Norm norm = Norm::backward);
/// From real points to bins 0 to n / 2, and back. The inverse's `n` is by default twice the bins, less 2.
TREADLE_API Tensor rfft(const Tensor& x, Length n = {}, int64_t axis = -1, Norm norm = Norm::backward);
TREADLE_API Tensor irfft(const Tensor& x, Length n = {}, int64_t axis = -1, Norm norm = Norm::backward);
/// From half of a signal with Hermitian symmetry to its real spectrum, and back.
TREADLE_API Tensor hfft(const Tensor& x, Length n = {}, int64_t axis = -1, Norm norm = Norm::backward);
TREADLE_API Tensor ihfft(const Tensor& x, Length n = {}, int64_t axis = -1, Norm norm = Norm::backward);

// Over several axes: by default all, or the last few if `lengths` are given. A length of -1 is the axis's own. The real
// transform is along the last of them.
TREADLE_API Tensor fftn(const Tensor& x, const std::optional<Shape>& lengths = {}, const Axes& axes = {},
                        Norm norm = Norm::backward);
TREADLE_API Tensor ifftn(const Tensor& x, const std::optional<Shape>& lengths = {}, const Axes& axes = {},
                         Norm norm = Norm::backward);
TREADLE_API Tensor rfftn(const Tensor& x, const std::optional<Shape>& lengths = {}, const Axes& axes = {},
                         Norm norm = Norm::backward);
TREADLE_API Tensor irfftn(const Tensor& x, const std::optional<Shape>& lengths = {}, const Axes& axes = {},
                          Norm norm = Norm::backward);

/// The frequency of each bin, for points `spacing` apart.
TREADLE_API Tensor fftfreq(int64_t n, double spacing = 1, const TensorOptions& options = {});
TREADLE_API Tensor rfftfreq(int64_t n, double spacing = 1, const TensorOptions& options = {});
/// Moves frequency zero to the middle, and back.
TREADLE_API Tensor fftshift(const Tensor& x, const Axes& axes = {});
TREADLE_API Tensor ifftshift(const Tensor& x, const Axes& axes = {});

/// `type` is 1 to 4.
TREADLE_API Tensor dct(const Tensor& x, int type = 2, Length n = {}, int64_t axis = -1, Norm norm = Norm::backward);
TREADLE_API Tensor idct(const Tensor& x, int type = 2, Length n = {}, int64_t axis = -1, Norm norm = Norm::backward);

/// All of a convolution, its middle in the shape of the first operand, or the part that needs no padding.
enum class ConvolutionMode : uint8_t { full, same, valid };
/// The operands have one rank, and broadcast along the axes that are not convolved.
TREADLE_API Tensor fftconvolve(const Tensor& a, const Tensor& b, ConvolutionMode mode = ConvolutionMode::full,
                               const Axes& axes = {});

/// The least length from `n` on that is 1, or even with no prime factor above 5.
TREADLE_API int64_t next_fast_len(int64_t n);

}  // namespace treadle::fft
