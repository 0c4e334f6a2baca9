#pragma once

#include <array>

#include "reference/array.h"

namespace treadle::reference {

/// Both have two axes or more; those before the last two broadcast.
Array matmul(const Array& a, const Array& b);

/// A number for each spatial axis.
struct ConvolutionWindow {
  Sizes strides;
  Sizes dilations;
  Sizes pads_before;
  Sizes pads_after;
};

/// x is (batch, channels, space...), and weights is (filters, channels / groups, window...).
Array convolve(const Array& x, const Array& weights, const ConvolutionWindow& window, int64_t groups = 1);

/// softmax(scale * queries * keys^T + bias) * values, each (..., tokens, features). The bias broadcasts. A
/// positive `softcap` turns each scaled product x into softcap * tanh(x / softcap).
Array attention(const Array& queries, const Array& keys, const Array& values, const Array& bias, double scale,
                double softcap = 0);

/// Those of its queries, keys and values, which have the same leading axes.
std::array<Array, 3> attention_gradients(const Array& queries, const Array& keys, const Array& values,
                                         const Array& bias, double scale, const Array& cotangent);

}  // namespace treadle::reference
