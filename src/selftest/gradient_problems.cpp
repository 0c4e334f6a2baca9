#include "base/format.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "reference/products.h"
#include "selftest/problem.h"

namespace treadle::diagnosis {
namespace {

/// The windows of 3 x 3 must end where the padding of 1 does.
Problem weights_gradient(DType dtype, const Sizes& x, int64_t outputs, int64_t stride) {
  const Sizes y{x[0], outputs, (x[2] - 1) / stride + 1, (x[3] - 1) / stride + 1};
  return {"conv_weights",
          formatted("stride {}", stride),
          dtype,
          {{outputs, x[1], 3, 3}, x, y},
          [=](Values in) { return ops::conv(in[1], in[0], {{stride, stride}, {}, {1, 1}, {1, 1}}); },
          [=](Arrays in) {
            // It is a convolution too, with the batch for channels and the cotangent for weights.
            const auto swapped = [](const Array& array) { return transpose(array, {1, 0, 2, 3}); };
            return swapped(convolve(swapped(in[1]), swapped(in[2]), {{1, 1}, {stride, stride}, {1, 1}, {1, 1}}));
          },
          true};
}

Problem self_attention_gradient(DType dtype) {
  return {"attention_gradient",
          "of self-attention",
          dtype,
          {{2, 75, 32}, {1, 75}, {2, 75, 32}},
          [](Values in) { return ops::attention(in[0], in[0], in[0], {.scale = 0.25, .bias = in[1]}); },
          [](Arrays in) {
            const auto [queries, keys, values] = attention_gradients(in[0], in[0], in[0], in[1], 0.25, in[2]);
            return zip(zip(queries, keys, std::plus()), values, std::plus());
          },
          true};
}

}  // namespace

std::vector<Problem> gradient_problems() {
  return {weights_gradient(DType::f16, {3, 11, 9, 7}, 21, 1), weights_gradient(DType::f32, {2, 3, 11, 13}, 5, 2),
          self_attention_gradient(DType::f16), self_attention_gradient(DType::bf16)};
}

}  // namespace treadle::diagnosis
