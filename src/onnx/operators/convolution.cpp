#include "onnx/operators/convolution.h"

#include "onnx/operators/common.h"
#include "onnx/operators/windows.h"
#include "ops/conv_transpose.h"
#include "ops/nn.h"
#include "ops/quantized_products.h"

namespace treadle::onnx {
namespace {

Value convolution(Call& call) {
  const Quantized* x = call.datum(0).quantized.get();
  const Quantized* w = call.datum(1).quantized.get();
  const ConvOptions options = conv_options(call, call.input(0), call.input(1));
  return with_bias(x != nullptr && w != nullptr ? conv(*x, *w, options) : conv(call.input(0), call.input(1), options),
                   call.optional_input(2));
}

Value transposed_convolution(Call& call) {
  const Value x = call.input(0);
  const Value w = call.input(1);
  ConvOptions options = conv_options(call, x, w);
  const size_t axes = options.strides.size();
  Integers extra = call.integers("output_padding");
  if (extra.empty()) extra.resize(axes);
  const Integers wanted = call.integers("output_shape");
  require(extra.size() == axes && (wanted.empty() || wanted.size() >= axes),
          "output_padding and output_shape need {} numbers", axes);
  const AutoPad mode = auto_pad_of(call);
  for (size_t i = 0; i < axes; ++i) {
    if (!wanted.empty() || mode == AutoPad::same_upper || mode == AutoPad::same_lower) {
      const Expr& size = x.shape()[i + 2];
      const Expr whole = (size - 1) * options.strides[i] + (w.shape()[i + 2] - 1) * options.dilations[i] + 1 + extra[i];
      const int64_t excess =
          hints().fix(whole - (wanted.empty() ? size * options.strides[i] : wanted[wanted.size() - axes + i]));
      const int64_t cut = std::max<int64_t>(excess, 0);
      options.pads_before[i] = mode == AutoPad::same_upper ? cut / 2 : cut - cut / 2;
      options.pads_after[i] = excess - options.pads_before[i];
    }
    options.pads_after[i] = options.pads_after[i] - extra[i];
  }
  return with_bias(conv_transpose(x, w, options), call.optional_input(2));
}

Results causal_convolution(Call& call) {
  const Value x = call.input(0);
  const Value w = call.input(1);
  require_rank(x, 3, 3, "the input");
  require_rank(w, 3, 3, "the weights");
  const Expr kept = w.shape()[2] - 1;
  const Value history = call.has(3) ? concat({call.input(3), x}, 2) : pad(x, {0, 0, kept}, {0, 0, 0});
  const Value y = with_bias(conv(history, w, {.groups = hints().fix(x.shape()[1])}), call.optional_input(2));
  const bool is_gated = call.choice("activation", {"none", "silu", "swish"}) != 0;
  return {is_gated ? y * sigmoid(y) : y, slice(history, 2, history.shape()[2] - kept, kept)};
}

}  // namespace

Value with_bias(const Value& y, const Value& bias) {
  return bias ? y + along_axis(conform(bias, {y.shape()[1]}, "the bias"), 1, y.rank()) : y;
}

ConvOptions conv_options(const Call& call, const Value& x, const Value& w) {
  require(x.rank() >= 3 && w.rank() == x.rank(), "the input and the weights need one rank, 3 or more, got {} and {}",
          describe(x.shape()), describe(w.shape()));
  const Padding padding = padding_of(call, sizes_of(x, 2, x.rank()), sizes_of(w, 2, w.rank()));
  return {steps_of(call, "strides", x.rank() - 2), steps_of(call, "dilations", x.rank() - 2), padding.before,
          padding.after, call.integer("group", 1)};
}

void add_convolution(Registry& registry) {
  registry.add("CausalConvWithState", causal_convolution);
  registry.add("Conv", convolution);
  registry.add("ConvTranspose", transposed_convolution);
}

}  // namespace treadle::onnx
