// The variants of the kernels that only backward passes use.
#include "autograd/gradients.h"

#include <cmath>

#include "base/format.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "reference/products.h"
#include "reference/reduce.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

class GradientKernelTest : public GraphTest {
 protected:
  using Array = reference::Array;

  /// The last input is the cotangent. Gives the gradients of the first `count`.
  graph::Function::Tracer pulled_back(size_t count, ops::Value (*function)(const autograd::Values&, bool),
                                      bool setting) const {
    return [=, this](std::span<const ops::Value> in) {
      const graph::Differentiation scope;
      std::vector<bool> wanted(count, true);
      wanted.resize(in.size());
      autograd::Values gradients = autograd::pull_back([&](const auto& x) { return std::vector{function(x, setting)}; },
                                                       {in.begin(), in.end()}, wanted, {in.back()}, capabilities());
      gradients.resize(count);
      return gradients;
    };
  }

  static Array array_of(const Tensor& x) { return {x.shape(), to_doubles(x)}; }

  void check_attention(DType dtype, int64_t queries, int64_t keys, int64_t features, int64_t group, bool causal) const {
    SCOPED_TRACE(formatted("{} {} x {} x {}", dtype, queries, keys, features));
    std::mt19937 random(1);
    std::vector<Tensor> inputs;
    for (const Shape& shape : std::vector<Shape>{{2, group, queries, features},
                                                 {2, 1, keys, features},
                                                 {2, 1, keys, features},
                                                 {2, 1, 1, keys},
                                                 {2, group, queries, features}})
      inputs.push_back(random_tensor(dtype, shape, random));
    const auto for_each_head = [&](const Tensor& x) {
      return zip(array_of(x), Array::zeros({group, 1, 1}), std::plus());
    };
    const Array given = array_of(inputs[3]);
    const Array bias = Array::tabulate({2, 1, queries, keys}, [&](const reference::Sizes& at) {
      return causal && at[3] > at[2] + keys - queries ? -HUGE_VAL : given[at];
    });
    auto expected = attention_gradients(array_of(inputs[0]), for_each_head(inputs[1]), for_each_head(inputs[2]), bias,
                                        0.25, array_of(inputs[4]));
    for (const int shared : {1, 2}) expected[shared] = reference::sum(expected[shared], {1});
    const auto attention = [](const autograd::Values& x, bool is_causal) {
      return ops::attention(x[0], x[1], x[2], {.scale = 0.25, .causal = is_causal, .bias = x[3]});
    };
    for_each_variant("attention_gradient", inputs, pulled_back(3, attention, causal),
                     [&](const auto& gradients) {
                       for (const int i : {0, 1, 2})
                         EXPECT_TRUE(is_close(gradients[i], expected[i].elements, dtype == DType::bf16 ? 1e-2 : 2e-3))
                             << "input " << i;
                     },
                     {.poison = true});
  }

  /// In two groups, with a stride of 2 or a dilation of 2.
  void check_weights(DType dtype, int64_t channels, int64_t outputs, bool strides) const {
    SCOPED_TRACE(formatted("{} {} to {}", dtype, channels, outputs));
    std::mt19937 random(1);
    const Shape y_shape = strides ? Shape{3, 2 * outputs, 4, 4} : Shape{3, 2 * outputs, 4, 6};
    const std::vector<Tensor> inputs{random_tensor(dtype, {2 * outputs, channels, 3, 2}, random),
                                     random_tensor(dtype, {3, 2 * channels, 7, 8}, random),
                                     random_tensor(dtype, y_shape, random)};
    const Array x = array_of(inputs[1]);
    const Array y = array_of(inputs[2]);
    const int stride = strides ? 2 : 1;
    const Array expected = Array::tabulate(inputs[0].shape(), [&](const reference::Sizes& at) {
      double total = 0;
      reference::for_each_position({3, y_shape[2], y_shape[3]}, [&](const reference::Sizes& pixel) {
        const int64_t row = pixel[1] * stride + at[2] * (3 - stride) - 1;
        const int64_t column = pixel[2] * stride + at[3] * (3 - stride);
        if (row >= 0 && row < 7)
          total +=
              y[{pixel[0], at[0], pixel[1], pixel[2]}] * x[{pixel[0], at[0] / outputs * channels + at[1], row, column}];
      });
      return total;
    });
    const auto conv = [](const autograd::Values& in, bool is_strided) {
      return is_strided ? ops::conv(in[1], in[0], {{2, 2}, {}, {1, 0}, {1, 0}, 2})
                        : ops::conv(in[1], in[0], {{}, {2, 2}, {1, 0}, {0, 0}, 2});
    };
    for_each_variant("conv_weights", inputs, pulled_back(1, conv, strides),
                     [&](const auto& gradients) {
                       EXPECT_TRUE(is_close(gradients[0], expected.elements, dtype == DType::f32 ? 1e-5 : 1e-3));
                     },
                     {.poison = true});
  }

  bool takes_all_cases() const { return is_full_run() || !capabilities().slow_compiler; }
};

TREADLE_DEVICE_SUITE(GradientKernels, GradientKernelTest);

TEST_P(GradientKernels, OfAttention) {
  check_attention(DType::f16, 37, 75, 24, 2, true);
  if (!takes_all_cases()) return;
  check_attention(DType::bf16, 128, 128, 64, 1, true);
  check_attention(DType::f16, 70, 9, 128, 1, false);
}

TEST_P(GradientKernels, OfConvolutionWeights) {
  check_weights(DType::f16, 11, 20, true);
  if (!takes_all_cases()) return;
  check_weights(DType::f32, 3, 5, false);
  check_weights(DType::f32, 1, 1, true);
}

}  // namespace
}  // namespace treadle::testing
