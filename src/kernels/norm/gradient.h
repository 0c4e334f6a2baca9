#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// The backward pass of a norm over the rows of a matrix, which reads each element once.
struct NormGradientProblem {
  Input x;  ///< [rows, columns], as is the cotangent.
  Input cotangent;
  Input scale;                ///< [columns]
  Input inverse_deviation;    ///< [rows]
  std::optional<Input> mean;  ///< [rows], if the norm centres.
  Output gradient;            ///< Of `x`.
  /// [parts, columns], where each part has the sums over some of the rows. They add up to the gradients.
  Output scale_parts;
  Output bias_parts;
};

/// How many parts suit the device. Nothing if the kernel does not serve this matrix.
std::optional<int64_t> norm_gradient_parts(int64_t rows, int64_t columns, const Capabilities& capabilities);

void norm_gradient(Recipe& recipe, const NormGradientProblem& problem);

}  // namespace treadle::kernels
