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
};

void fft(Recipe& recipe, const FftProblem& problem);

}  // namespace treadle::kernels
