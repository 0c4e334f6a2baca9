#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

enum class FftKind : uint8_t {
  forward,
  inverse,
  real_to_half,  ///< Forward, keeping bins 0 to `length / 2`.
  half_to_real,  ///< Its inverse. The imaginary parts of the bins that are their own mirror images are ignored.
};

/// Discrete Fourier transforms along one axis, with no scaling. A complex tensor has a last axis of 2 for its parts.
struct FftProblem {
  /// The most buffers that a kernel of this family binds for itself.
  static constexpr int most_scratch_buffers = 4;

  FftKind kind = FftKind::forward;
  int axis = 0;
  int64_t length = 1;
  Input input;
  /// A complex one is stored a number at a time: `store` gets a vector of both parts, and no coordinate for them.
  Output output;
  /// Only where `can_filter`: the real part of a factor for each bin, and perhaps the imaginary one. The input is then
  /// a signal, and what is transformed back is its spectrum times these.
  std::vector<Input> gain;
};

/// Whether an inverse transform of this kind can keep the forward one before it on chip.
bool can_filter(FftKind kind, DType dtype, int64_t length, const Capabilities& capabilities);

void fft(Recipe& recipe, const FftProblem& problem);

}  // namespace treadle::kernels
