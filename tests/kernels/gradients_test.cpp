// The variants of the kernels that only backward passes use.
#include "autograd/gradients.h"

#include <cmath>

#include "base/format.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/nn.h"
#include "ops/views.h"
#include "reference/products.h"
#include "reference/reduce.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

class GradientKernelTest : public GraphTest {
 protected:
  using Array = reference::Array;

  /// The last input is the cotangent. Gives the gradients of the first `count`.
  graph::Function::Tracer pulled_back(size_t count,
                                      const std::function<ops::Value(const autograd::Values&, bool)>& function,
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

  /// Of [2, tokens, heads, features], with two heads of keys and two of values after the queries', or else before.
  void check_unbiased_attention(DType dtype, int64_t tokens, int64_t features, int64_t group, bool causal,
                                bool queries_lead) const {
    SCOPED_TRACE(formatted("{} {} x {}", dtype, tokens, features));
    std::mt19937 random(1);
    const int64_t heads = 2 * group;
    const std::vector<Tensor> inputs{random_tensor(dtype, {2, tokens, heads + 4, features}, random),
                                     random_tensor(dtype, {2, heads, tokens, features}, random)};
    const auto firsts = queries_lead ? std::array<int64_t, 3>{0, heads, heads + 2} : std::array<int64_t, 3>{4, 0, 2};
    const auto source = [&](int operand, const reference::Sizes& at) {
      return reference::Sizes{at[0], at[2], firsts[operand] + at[1] / (operand == 0 ? 1 : group), at[3]};
    };
    const Array packed = array_of(inputs[0]);
    const auto operand = [&](int i) {
      return Array::tabulate(inputs[1].shape(), [&](const reference::Sizes& at) { return packed[source(i, at)]; });
    };
    const Array mask = Array::tabulate(
        {tokens, tokens}, [&](const reference::Sizes& at) { return causal && at[1] > at[0] ? -HUGE_VAL : 0; });
    const auto each = attention_gradients(operand(0), operand(1), operand(2), mask, 0.25, array_of(inputs[1]));
    std::vector<double> expected(inputs[0].size());
    reference::for_each_position(inputs[1].shape(), [&](const reference::Sizes& at) {
      for (const int i : {0, 1, 2}) {
        const reference::Sizes to = source(i, at);
        expected[((to[0] * tokens + to[1]) * (heads + 4) + to[2]) * features + to[3]] += each[i][at];
      }
    });
    const auto attention = [=](const autograd::Values& x, bool is_causal) {
      const auto part = [&](int i) { return ops::swap_axes(ops::slice(x[0], 2, firsts[i], i == 0 ? heads : 2), 1, 2); };
      return ops::attention(part(0), part(1), part(2), {.scale = 0.25, .causal = is_causal});
    };
    for_each_variant("attention_gradient", inputs, pulled_back(1, attention, causal),
                     [&](const auto& gradients) {
                       EXPECT_TRUE(is_close(gradients[0], expected, dtype == DType::bf16 ? 1e-2 : 2e-3));
                     },
                     {.poison = true});
  }

  /// Of `x` plus its norm, so that the kernel has an epilogue.
  void check_norm(int64_t rows, int64_t columns, bool centres) const {
    SCOPED_TRACE(formatted("{} x {}", rows, columns));
    std::mt19937 random(1);
    std::vector<Tensor> inputs;
    for (const Shape& shape : std::vector<Shape>{{rows, 1, columns}, {columns}, {columns}, {rows, 1, columns}})
      inputs.push_back(random_tensor(DType::f32, shape, random));
    const auto mean = [&](const Array& all) {
      return zip(reference::sum(all, {2}), Array{{1}, {static_cast<double>(columns)}}, std::divides());
    };
    const auto centred = [&](const Array& all) { return centres ? zip(all, mean(all), std::minus()) : all; };
    const auto times = [](const Array& a, const Array& b) { return zip(a, b, std::multiplies()); };
    const Array x = centred(array_of(inputs[0]));
    const auto over_deviation = [&](const Array& all) {
      return zip(all, mean(times(x, x)), [](double a, double square) { return a / std::sqrt(square + 1e-3); });
    };
    const Array y = over_deviation(x);
    const Array cotangent = array_of(inputs[3]);
    const Array pull = times(cotangent, array_of(inputs[1]));
    const std::array expected{
        zip(cotangent, over_deviation(zip(centred(pull), times(y, mean(times(pull, y))), std::minus())), std::plus()),
        reference::sum(times(cotangent, y), {0}), reference::sum(cotangent, {0})};
    const auto residual = [](const autograd::Values& in, bool is_centred) {
      return ops::operator+(in[0], ops::normalize(in[0], {2}, 1e-3, is_centred, in[1], in[2]).value);
    };
    const auto gradients = make_function(inputs, pulled_back(3, residual, centres), {.poison = true})->run(inputs);
    for (const int i : {0, 1, 2}) EXPECT_TRUE(is_close(gradients[i], expected[i].elements, 1e-5)) << "input " << i;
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

TEST_P(GradientKernels, OfAttentionWithoutABias) {
  check_unbiased_attention(DType::f16, 75, 20, 2, true, true);
  if (!takes_all_cases()) return;
  check_unbiased_attention(DType::bf16, 256, 64, 1, true, true);
  check_unbiased_attention(DType::f16, 270, 8, 1, false, false);
  check_unbiased_attention(DType::f16, 130, 128, 1, true, false);
}

TEST_P(GradientKernels, OfNorms) {
  check_norm(37, 768, true);
  if (!takes_all_cases()) return;
  check_norm(300, 7, true);
  check_norm(11, 1300, false);
  check_norm(3, 3076, true);
}

TEST_P(GradientKernels, OfConvolutionWeights) {
  check_weights(DType::f16, 11, 20, true);
  if (!takes_all_cases()) return;
  check_weights(DType::f32, 3, 5, false);
  check_weights(DType::f32, 1, 1, true);
}

}  // namespace
}  // namespace treadle::testing
