#include <cmath>

#include "base/error.h"
#include "graph/tracing.h"
#include "nn/operands.h"
#include "nn/own_kernel.h"
#include "ops/attention.h"
#include "ops/conv_transpose.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "treadle/array.h"

namespace treadle::nn {
namespace {

using ops::Value;
using Sizes = std::vector<int64_t>;

/// Adds `bias`, if there is one, along `axis`.
Value biased(const Value& y, const Value& bias, int axis) {
  if (!bias) return y;
  ops::Shape lined_up(y.rank() - axis, 1);
  lined_up[0] = y.shape()[axis];
  const Value own = ops::reshape(ops::conform(bias, {lined_up[0]}, "the bias"), lined_up);
  return ops::cast(ops::operator+(ops::widen(y), ops::cast(own, compute_type(y.dtype()))), y.dtype());
}

Value projected(const Value& x, const Value& weight, const Value& bias, DType dtype) {
  require(weight.rank() == 2 && x.rank() > 0 && ops::hints().decide(equal(x.shape().back(), weight.shape()[1])),
          "an input of shape {} does not fit weights of shape {}", ops::describe(x.shape()),
          ops::describe(weight.shape()));
  Value rounded = ops::cast(weight, dtype);
  // The backward pass would round them again.
  if (weight.dtype() != dtype && graph::Differentiation::depth() > 0) rounded = in_own_kernel("round", rounded);
  const Value product = ops::matmul(ops::cast(x, dtype), ops::swap_axes(rounded, 0, 1));
  return biased(product, bias, product.rank() - 1);
}

Value convolved(bool is_transposed, const Value& x, const Value& weight, const Value& bias, DType dtype,
                const Sizes& strides, const Sizes& dilations, const Sizes& pads, const Sizes& extra, int64_t groups) {
  ops::ConvOptions options{strides, dilations, {pads.begin(), pads.end()}, {}, groups};
  for (size_t i = 0; i < pads.size(); ++i) {
    require(strides[i] > 0 && dilations[i] > 0, "strides and dilations must be positive, got {} and {}", strides,
            dilations);
    require(is_transposed || extra[i] == 0, "only a transposed convolution takes an output padding");
    options.pads_after.emplace_back(pads[i] - extra[i]);
  }
  const auto function = is_transposed ? ops::conv_transpose : ops::conv;
  return biased(function(ops::cast(x, dtype), ops::cast(weight, dtype), options), bias, 1);
}

Tensor convolve(std::string_view name, bool is_transposed, const Tensor& x, const Tensor& weight,
                const OptionalTensor& bias, const ConvOptions& options) {
  const auto each = [&](const PerAxis& sizes, std::string_view what) {
    return with_context(name, [&] { return for_each_axis(sizes, x, what); });
  };
  return lazy::defer(name, convolved, is_transposed, x, weight, bias, product_type(x, weight),
                     each(options.stride, "stride"), each(options.dilation, "dilation"),
                     each(options.padding, "padding"), each(options.output_padding, "output padding"), options.groups);
}

Value attended(const Value& queries, const Value& keys, const Value& values, const Value& mask, DType dtype,
               bool causal, double scale) {
  const bool is_boolean = mask && mask.dtype() == DType::boolean;
  require(!mask || is_boolean || is_float(mask.dtype()), "the mask must hold booleans or floats");
  return ops::attention(ops::cast(queries, dtype), ops::cast(keys, dtype), ops::cast(values, dtype),
                        {.scale = scale,
                         .causal = causal,
                         .bias = is_boolean ? ops::where(mask, 0, -HUGE_VAL) : mask,
                         .zero_when_masked = true});
}

/// The projections of `x` that make up rows `first` to `first + count` of the packed weights, each split into heads.
std::vector<Tensor> heads_of(const Tensor& x, const NamedTensors& weights, int64_t heads, int64_t first,
                             int64_t count) {
  const Tensor& weight = weight_named(weights, "in_proj_weight");
  const int64_t features = weight.shape().at(0) / 3;
  require(heads > 0 && features % heads == 0, "{} features do not split into {} heads", features, heads);
  require(x.shape().size() >= 2, "expected an axis of tokens and one of features, got the shape {}", x.shape());
  const Slice rows{first * features, (first + count) * features};
  const OptionalTensor bias = bias_named(weights, "in_proj_bias");
  Shape shape = x.shape();
  shape.back() = count;
  shape.insert(shape.end(), {heads, features / heads});
  const Tensor all = linear(x, index(weight, {rows}), bias ? OptionalTensor(index(*bias, {rows})) : std::nullopt);
  std::vector<Tensor> each = unstack(reshape(all, shape), -3);
  for (Tensor& one : each) one = swapaxes(one, -3, -2);
  return each;
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias) {
  return lazy::defer("linear", projected, x, weight, bias, product_type(x, weight));
}

Tensor embedding(const Tensor& indices, const Tensor& weight) {
  return with_context("embedding", [&] { return take(weight, indices, 0); });
}

Tensor conv(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const ConvOptions& options) {
  return convolve("conv", false, x, weight, bias, options);
}

Tensor conv_transpose(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const ConvOptions& options) {
  return convolve("conv_transpose", true, x, weight, bias, options);
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const AttentionOptions& options) {
  const auto features = static_cast<double>(queries.shape().empty() ? 1 : queries.shape().back());
  const DType dtype = result_type(product_type(queries, keys), product_type(queries, values));
  return lazy::defer("attention", attended, queries, keys, values, options.mask, dtype, options.causal,
                     options.scale.value_or(1 / std::sqrt(features)));
}

Tensor multihead_attention(const Tensor& x, const OptionalTensor& context, const NamedTensors& weights, int64_t heads,
                           const AttentionOptions& options) {
  return with_context("multihead_attention", [&] {
    std::vector<Tensor> operands = heads_of(x, weights, heads, 0, context ? 1 : 3);
    if (context) std::ranges::move(heads_of(*context, weights, heads, 1, 2), std::back_inserter(operands));
    const Tensor joined =
        reshape(swapaxes(attention(operands[0], operands[1], operands[2], options), -3, -2), x.shape());
    return linear(joined, weight_named(weights, "out_proj.weight"), bias_named(weights, "out_proj.bias"));
  });
}

}  // namespace treadle::nn
