#pragma once

#include "kernels/fft/lines.h"

namespace treadle::kernels::fourier {

/// The length that is really transformed: `length` itself, or a padded one if it has a prime too large for a butterfly.
int64_t working_length(DType dtype, int64_t length, const Capabilities& capabilities);

/// Bluestein's transform is a circular convolution with a chirp. These are the steps around its two transforms.
class Bluestein {
 public:
  /// `transform` builds the one transform that the filter needs, which runs at load.
  Bluestein(Recipe& recipe, const Lines& lines, FunctionRef<void(const Lines&)> transform);

  /// Lines of the padded length that load the input times the chirp, and have nowhere to store.
  Lines padded() const;
  /// From a bin of the first transform to a point of the second.
  Complex filter(const Builder& k, const Index& bin, const Complex& value, const Condition& guard) const;
  /// From a bin of the second transform to one of the result.
  Complex finish(const Builder& k, const Index& bin, const Complex& value, const Condition& guard) const;

 private:
  const Lines& lines_;
  int64_t padded_length_;
  Memory chirp_;
  Memory filter_;
};

}  // namespace treadle::kernels::fourier
