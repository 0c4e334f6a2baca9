#include "autograd/cases.h"

#include "treadle/array.h"
#include "treadle/fft.h"
#include "treadle/nn.h"

namespace treadle::testing {
namespace {

using Cases = std::vector<GradientCase>;
using Given = const std::vector<Tensor>&;

Tensor integers(const std::vector<int32_t>& values, const Shape& shape) { return {values, shape}; }

Tensor flattened(Given tensors) { return concat(tensors, std::nullopt); }

void add_elementwise(Cases& cases) {
  const auto of_one = [&](const char* name, Tensor (*function)(const Tensor&), double low = -1, double high = 1) {
    cases.push_back({name, {{7}}, [=](Given x) { return function(x[0]); }, low, high});
  };
  const auto of_two = [&](const char* name, Tensor (*function)(const TensorLike&, const TensorLike&), double low = -1) {
    cases.push_back({name, {{3, 1}, {4}}, [=](Given x) { return function(x[0], x[1]); }, low, 2});
  };
#define OF_ONE(function, ...) of_one(#function, [](const Tensor& x) { return function(x); } __VA_OPT__(, ) __VA_ARGS__)
  using namespace nn;
  OF_ONE(negative), OF_ONE(abs), OF_ONE(exp), OF_ONE(expm1), OF_ONE(erf), OF_ONE(relu), OF_ONE(sigmoid);
  OF_ONE(sin), OF_ONE(cos), OF_ONE(tan), OF_ONE(atan), OF_ONE(sinh), OF_ONE(cosh), OF_ONE(tanh), OF_ONE(asinh);
  OF_ONE(asin, -0.9, 0.9), OF_ONE(acos, -0.9, 0.9), OF_ONE(atanh, -0.9, 0.9), OF_ONE(acosh, 1.1, 3);
  OF_ONE(sqrt, 0.1), OF_ONE(log, 0.1), OF_ONE(log1p, 0.1), OF_ONE(log2, 0.1), OF_ONE(log10, 0.1);
  OF_ONE(softplus, -3, 3), OF_ONE(silu, -3, 3), OF_ONE(gelu, -3, 3), OF_ONE(leaky_relu);
#undef OF_ONE
  of_one("gelu_tanh", [](const Tensor& x) { return gelu(x, true); }, -3, 3);
  of_one("steps", [](const Tensor& x) { return x * (floor(x) + ceil(x) + trunc(x) + round(x) + sign(x)); }, -2, 2);
  of_two("add", add), of_two("subtract", subtract), of_two("multiply", multiply), of_two("divide", divide, 0.5);
  of_two("maximum", maximum), of_two("minimum", minimum), of_two("pow", pow, 0.5), of_two("remainder", remainder, 0.3);
  of_two("atan2", atan2), of_two("hypot", hypot), of_two("logaddexp", logaddexp), of_two("copysign", copysign);
  cases.push_back({"where", {{3, 4}, {4}}, [](Given x) { return where(x[0] > 0, x[0] * x[1], x[1]); }});
}

/// On and off the axes, within the unit circle and away from the cuts.
void add_complex(Cases& cases) {
  const auto of_one = [&](const std::string& name, Tensor (*function)(const Tensor&)) {
    const auto along_lines = [=](Given x) {
      const Tensor w = function(make_complex(x[0], x[0] * integers({0, 1, -2}, {3})));
      return flattened({real(w), imag(w)});
    };
    cases.push_back({"complex_" + name, {{3}}, along_lines, 0.1, 0.4});
  };
#define OF_ONE(function) of_one(#function, function)
  OF_ONE(sqrt), OF_ONE(exp), OF_ONE(expm1), OF_ONE(log), OF_ONE(log1p), OF_ONE(sinh), OF_ONE(cosh), OF_ONE(tanh);
  OF_ONE(asin), OF_ONE(acos), OF_ONE(atanh);
#undef OF_ONE
  of_one("acosh", [](const Tensor& z) { return acosh(z + 2); });
  of_one("pow", [](const Tensor& z) { return pow(z, z + 1); });
}

void add_movements(Cases& cases) {
  cases.insert(cases.end(),
               {{"views", {{2, 3, 4}}, [](Given x) { return reshape(permute_dims(x[0], {2, 0, 1}), {4, 6}); }},
                {"broadcast", {{3, 1}}, [](Given x) { return broadcast_to(x[0], {2, 3, 4}); }},
                {"slice", {{5, 7}}, [](Given x) { return index(x[0], {Slice{3, 0, -1}, Slice{1, 7, 2}}); }},
                {"diagonal", {{4, 4}}, [](Given x) { return diagonal(x[0], 1); }},
                {"pad", {{3, 4}}, [](Given x) { return pad(x[0], {{1, 0}, {2, 3}}); }},
                {"reflect", {{3, 4}}, [](Given x) { return pad(x[0], {{0, 0}, {2, 3}}, Padding::reflect); }},
                {"overlaps", {{8}}, [](Given x) { return as_strided(x[0], {3, 4}, {2, 1}); }},
                {"concat", {{2, 3}, {2, 1}}, [](Given x) { return concat({x[0], x[1], x[0]}, 1); }},
                {"take", {{4, 3}}, [](Given x) { return nn::embedding(integers({3, 0, 3, -1, 1, 0}, {2, 3}), x[0]); }},
                {"take_along_axis",
                 {{2, 4}},
                 [](Given x) { return take_along_axis(x[0], integers({1, 1, 2, 3, 0, 3}, {2, 3})); }},
                {"assign",
                 {{5, 2}, {4, 2}},
                 [](Given x) {
                   const Tensor y = copy(x[0]);
                   assign(y, {integers({4, 1, 4, 0}, {4})}, x[1]);
                   index(y, {Slice{1, 3}}) *= 3;
                   return y;
                 }},
                {"sort", {{3, 5}}, [](Given x) { return sort(x[0]); }},
                {"resize", {{1, 2, 3, 4}}, [](Given x) { return nn::resize(x[0], {5, 3}, nn::Resampling::linear); }}});
}

void add_reductions(Cases& cases) {
  cases.insert(
      cases.end(),
      {{"sum", {{2, 3, 4}}, [](Given x) { return sum(x[0], {0, 2}); }},
       {"variance", {{3, 5}}, [](Given x) { return var(x[0], 1); }},
       {"extremes", {{3, 5}}, [](Given x) { return flattened({max(x[0], 1), min(x[0], 0)}); }},
       {"prod", {{3, 4}}, [](Given x) { return prod(x[0], 1); }},
       {"scans", {{3, 4}}, [](Given x) { return flattened({cumulative_sum(x[0], 0), cumulative_prod(x[0], 1)}); }},
       {"softmax", {{3, 5}}, [](Given x) { return softmax(x[0]) + nn::log_softmax(x[0], 0); }},
       {"layer_norm", {{3, 5}, {5}, {5}}, [](Given x) { return nn::layer_norm(x[0], x[1], x[2]); }},
       {"rms_norm", {{3, 5}, {5}}, [](Given x) { return nn::rms_norm(x[0], x[1]); }},
       {"group_norm", {{2, 4, 3}, {4}, {4}}, [](Given x) { return nn::group_norm(x[0], 2, x[1], x[2]); }},
       {"batch_norm",
        {{3, 2, 4}, {2}, {2}},
        [](Given x) { return nn::batch_norm(x[0], zeros_like(x[1]), ones_like(x[1]), x[1], x[2], true); }},
       {"cross_entropy", {{4, 5}}, [](Given x) {
          return nn::cross_entropy(x[0], integers({1, -100, 4, 0}, {4}), {.label_smoothing = 0.1});
        }}});
}

GradientCase recurrence(const char* name, nn::Cell cell, int64_t gates, int64_t directions) {
  const int64_t rows = 3 * gates;
  std::vector<Shape> shapes{{3, 2, 2}, {directions, rows, 2}, {directions, rows, 3}, {directions, rows}};
  shapes.resize(cell == nn::Cell::lstm ? 6 : 5, {directions, 2, 3});
  return {name, shapes, [=](Given x) {
            NamedTensors weights;
            for (int64_t i = 0; i < directions; ++i) {
              const std::string suffix = i == 0 ? "_l0" : "_l0_reverse";
              weights.insert({{"weight_ih" + suffix, index(x[1], {i})},
                              {"weight_hh" + suffix, index(x[2], {i})},
                              {"bias_hh" + suffix, index(x[3], {i})}});
            }
            return flattened(
                nn::recurrent(cell, x[0], weights, {x.begin() + 4, x.end()}, {.bidirectional = directions == 2}));
          }};
}

void add_scheduled(Cases& cases) {
  const auto parts = [](const Tensor& z) { return flattened({real(z), imag(z)}); };
  cases.insert(
      cases.end(),
      {{"matmul", {{2, 3, 4}, {4, 2}}, [](Given x) { return matmul(x[0], x[1]); }},
       {"linear", {{2, 3, 4}, {2, 4}, {2}}, [](Given x) { return nn::linear(x[0], x[1], x[2]); }},
       {"conv",
        {{2, 4, 5, 4}, {6, 2, 3, 2}, {6}},
        [](Given x) { return nn::conv(x[0], x[1], x[2], {{2, 1}, {1, 2}, {1, 2}, 2}); }},
       {"depthwise",
        {{2, 3, 8}, {3, 1, 3}},
        [](Given x) { return nn::conv(x[0], x[1], {}, {.stride = 3, .groups = 3}); }},
       {"conv_transpose",
        {{2, 2, 3, 2}, {2, 3, 3, 2}},
        [](Given x) {
          return nn::conv_transpose(x[0], x[1], {}, {.stride = 2, .padding = {1, 0}, .output_padding = {1, 0}});
        }},
       {"max_pool",
        {{1, 2, 5, 6}},
        [](Given x) { return nn::max_pool(x[0], 3, {.stride = 2, .padding = 1, .ceil_mode = true}); }},
       {"avg_pool",
        {{1, 2, 5, 6}},
        [](Given x) { return nn::avg_pool(x[0], {3, 2}, {.stride = 2, .padding = 1, .counts_padding = false}); }},
       {"fft",
        {{2, 6}, {2, 6}},
        [=](Given x) { return parts(fft::ifft(square(fft::fft(make_complex(x[0], x[1])) / 3))); }},
       {"real_fft", {{2, 7}}, [](Given x) { return fft::irfft(square(fft::rfft(x[0]) / 3)); }},
       {"attention",
        {{4, 3, 2}, {2, 4, 2}, {2, 4, 3}, {3, 4}},
        [](Given x) { return nn::attention(x[0], x[1], x[2], {.mask = x[3], .causal = true}); }},
       recurrence("rnn", nn::Cell::rnn_tanh, 1, 1),
       recurrence("rnn_relu", nn::Cell::rnn_relu, 1, 2),
       recurrence("gru", nn::Cell::gru, 3, 2),
       recurrence("lstm", nn::Cell::lstm, 4, 2)});
}

void add_transforms(Cases& cases) {
  const TensorFunction product = custom_gradient(
      [](Given x) { return std::vector{exp(x[0]) * x[1]}; },
      [](Given x, Given y, Given cotangents) { return std::vector{cotangents[0] * y[0], cotangents[0] * exp(x[0])}; });
  cases.push_back({"custom", {{5}, {5}}, [=](Given x) { return product(x)[0]; }});
  cases.push_back({"recompute", {{2, 3}, {3, 3}}, [](Given x) {
                     return recompute([&] { return std::vector{tanh(matmul(x[0], x[1])) * 2}; })[0];
                   }});
}

}  // namespace

const std::vector<GradientCase>& gradient_cases() {
  static const Cases all = [] {
    Cases cases;
    for (const auto add : {add_elementwise, add_complex, add_movements, add_reductions, add_scheduled, add_transforms})
      add(cases);
    return cases;
  }();
  return all;
}

}  // namespace treadle::testing
