#include "treadle/nn/layers.h"

#include <cmath>

#include "base/error.h"
#include "nn/operands.h"
#include "treadle/array.h"

namespace treadle::nn {
namespace {

Tensor stored_as(const Init& init, const Tensor& values) {
  require(is_float(init.dtype), "weights must be real floats, got {}", init.dtype);
  Tensor weights = astype(values, init.dtype);
  eval(weights);
  return weights;
}

/// Evenly from minus to plus `gain` over the root of `inputs`.
Tensor drawn(Init init, const Shape& shape, int64_t inputs, double gain = 1) {
  const double bound = gain / std::sqrt(static_cast<double>(std::max<int64_t>(inputs, 1)));
  return stored_as(init, init.generator.uniform(shape, -bound, bound, DType::f32));
}

Tensor filled(const Init& init, const Shape& shape, double value) {
  return stored_as(init, full(shape, value, {DType::f32, init.generator.state().device()}));
}

Tensor drawn_window(const Init& init, int64_t rows, int64_t channels, Shape window, int64_t groups) {
  require(groups > 0 && rows % groups == 0 && channels % groups == 0, "{} and {} channels do not split into {} groups",
          rows, channels, groups);
  window.insert(window.begin(), channels / groups);
  const int64_t inputs = lazy::element_count(window);
  window.insert(window.begin(), rows);
  return drawn(init, window, inputs);
}

int64_t inputs_of(const Tensor& weight) { return weight.size() / std::max<int64_t>(weight.shape()[0], 1); }

}  // namespace

Linear::Linear(const Init& init, int64_t inputs, int64_t outputs, bool has_bias)
    : weight(add_parameter("weight", drawn(init, {outputs, inputs}, inputs))) {
  if (has_bias) bias = add_parameter("bias", drawn(init, {outputs}, inputs));
}

Embedding::Embedding(const Init& init, int64_t count, int64_t features)
    : weight(
          add_parameter("weight", stored_as(init, Init(init).generator.normal({count, features}, 0, 1, DType::f32)))) {}

Conv::Conv(const Init& init, int64_t inputs, int64_t outputs, const Shape& window, ConvOptions options, bool has_bias)
    : options(std::move(options)),
      weight(add_parameter("weight", drawn_window(init, outputs, inputs, window, this->options.groups))) {
  if (has_bias) bias = add_parameter("bias", drawn(init, {outputs}, inputs_of(weight)));
}

ConvTranspose::ConvTranspose(const Init& init, int64_t inputs, int64_t outputs, const Shape& window,
                             ConvOptions options, bool has_bias)
    : options(std::move(options)),
      weight(add_parameter("weight", drawn_window(init, inputs, outputs, window, this->options.groups))) {
  if (has_bias) bias = add_parameter("bias", drawn(init, {outputs}, inputs_of(weight)));
}

Norm::Norm(const Init& init, const Shape& shape, double epsilon, bool has_bias)
    : epsilon(epsilon), weight(add_parameter("weight", filled(init, shape, 1))) {
  if (has_bias) bias = add_parameter("bias", filled(init, shape, 0));
}

BatchNorm::BatchNorm(const Init& init, int64_t channels, double epsilon, double momentum)
    : Norm(init, {channels}, epsilon, true),
      momentum(momentum),
      running_mean(add_buffer("running_mean", filled(init, {channels}, 0))),
      running_variance(add_buffer("running_var", filled(init, {channels}, 1))) {}

Dropout::Dropout(const Init& init, double probability) : probability(probability), generator(init.generator) {
  add_buffer("generator", generator.state());
}

MultiheadAttention::MultiheadAttention(const Init& init, int64_t features, int64_t heads, bool has_bias)
    : heads(heads) {
  require(heads > 0 && features % heads == 0, "{} features do not split into {} heads", features, heads);
  // Glorot's bound, for three outputs an input.
  add_parameter("in_proj_weight", drawn(init, {3 * features, features}, features, std::sqrt(1.5)));
  add_parameter("out_proj.weight", drawn(init, {features, features}, features));
  if (!has_bias) return;
  add_parameter("in_proj_bias", filled(init, {3 * features}, 0));
  add_parameter("out_proj.bias", filled(init, {features}, 0));
}

Recurrent::Recurrent(const Init& init, Cell cell, int64_t inputs, int64_t hidden, const RecurrentOptions& options,
                     bool has_bias)
    : cell(cell), options(options) {
  const int64_t directions = options.bidirectional ? 2 : 1;
  const int64_t rows = gates_of(cell) * hidden;
  for (int64_t i = 0; i < options.layers * directions; ++i) {
    const auto draw = [&](const char* name, const Shape& shape) {
      add_parameter(name + layer_suffix(i / directions, i % directions), drawn(init, shape, hidden));
    };
    draw("weight_ih", {rows, i < directions ? inputs : directions * hidden});
    draw("weight_hh", {rows, hidden});
    if (!has_bias) continue;
    draw("bias_ih", {rows});
    draw("bias_hh", {rows});
  }
}

}  // namespace treadle::nn
