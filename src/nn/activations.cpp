#include "base/error.h"
#include "nn/operands.h"
#include "ops/nn.h"
#include "treadle/array.h"

namespace treadle::nn {

Tensor dropout(const Tensor& x, double probability, random::Generator generator) {
  require(probability >= 0 && probability <= 1, "dropout: the probability must be from 0 to 1, got {}", probability);
  if (probability == 0) return copy(x);
  const auto thinned = +[](const ops::Value& all, const ops::Value& is_kept, double factor) {
    return ops::cast(ops::where(is_kept, ops::operator*(ops::widen(all), factor), 0), all.dtype());
  };
  const Tensor is_kept = generator.random(x.shape(), DType::f32) >= probability;
  return lazy::defer("dropout", thinned, array::inexact(x), is_kept, probability < 1 ? 1 / (1 - probability) : 0.0);
}

Tensor gelu(const Tensor& x, bool approximates) {
  return lazy::defer("gelu", approximates ? ops::gelu_tanh : ops::gelu, array::inexact(x));
}

Tensor silu(const Tensor& x) { return lazy::defer("silu", ops::silu, array::inexact(x)); }
Tensor softplus(const Tensor& x) { return lazy::defer("softplus", ops::softplus, array::inexact(x)); }

Tensor leaky_relu(const Tensor& x, double slope) {
  return lazy::in_routine([&] { return where(x > 0, x, x * slope); });
}

Tensor log_softmax(const Tensor& x, int64_t axis) {
  return lazy::defer("log_softmax", ops::log_softmax, array::inexact(x), std::vector{axis});
}

}  // namespace treadle::nn
