// Rules of the scheduled operations that are linear in each input. Each is the operation's transpose.
#include "autograd/rules.h"
#include "graph/primitives/fft.h"
#include "graph/primitives/pool.h"
#include "graph/primitives/products.h"
#include "graph/primitives/views.h"
#include "ops/conv_transpose.h"
#include "ops/fft.h"
#include "ops/indexing.h"
#include "ops/matmul.h"

namespace treadle::autograd {
namespace {

using namespace ops;
using kernels::PoolAxis;
using kernels::PoolStatistic;

Value transposed(const Value& x) { return swap_axes(x, -1, -2); }

/// `a * b`, as the gradient of `operand`: computed in the layout in which it will be written.
Value product_for(const Value& operand, const Value& a, const Value& b) {
  const auto* view = operand.node().as<graph::Transpose>();
  const bool is_transposed = view != nullptr && view->axes.back() + 1 != operand.rank();
  return is_transposed ? transposed(matmul(transposed(b), transposed(a))) : matmul(a, b);
}

/// The three functions that a convolution from the shape `x` to `y`, with weights of shape `w`, is to each of them.
class Convolution {
 public:
  Convolution(graph::Conv forward, const Shape& x, const Shape& w, const Shape& y)
      : forward_(std::move(forward)), w_(w), y_(y), options_{.groups = forward_.groups} {
    for (size_t i = 0; i < forward_.axes.size(); ++i) {
      const auto& [stride, dilation, before] = forward_.axes[i];
      options_.strides.push_back(stride);
      options_.dilations.push_back(dilation);
      options_.pads_before.push_back(before);
      options_.pads_after.push_back((y[i + 2] - 1) * stride + (w[i + 2] - 1) * dilation + 1 - before - x[i + 2]);
    }
  }

  Value output(const Value& x, const Value& w) const { return apply_primitive(forward_, {x, w}, {x.dtype(), y_}); }
  Value input(const Value& y, const Value& w) const { return conv_transpose(y, w, options_); }
  Value weights(const Value& x, const Value& y) const {
    return apply_primitive(graph::ConvWeights(forward_), {x, y}, {x.dtype(), w_});
  }

 private:
  graph::Conv forward_;
  Shape w_;
  Shape y_;
  ConvOptions options_;
};

}  // namespace

Values matmul_rule(const Site& site) {
  const Values& operands = site.node().inputs;
  return {product_for(operands[0], site.cotangent(), transposed(site.input(1))),
          product_for(operands[1], transposed(site.input(0)), site.cotangent())};
}

Values conv_rule(const Site& site) {
  const Convolution conv(site.primitive<graph::Conv>(), site.shape(0), site.shape(1), site.value.shape());
  return {conv.input(site.cotangent(), site.input(1)), conv.weights(site.input(0), site.cotangent())};
}

Values conv_transpose_rule(const Site& site) {
  const auto& options = site.details<ConvOptions>();
  graph::Conv forward({}, options.groups);
  for (size_t i = 0; i < options.strides.size(); ++i)
    forward.axes.push_back({options.strides[i], options.dilations[i], options.pads_before[i]});
  const Convolution conv(forward, site.value.shape(), site.shape(1), site.shape(0));
  return {conv.output(site.cotangent(), site.input(1)), conv.weights(site.cotangent(), site.input(0))};
}

Values conv_weights_rule(const Site& site) {
  const Convolution conv(site.primitive<graph::ConvWeights>().forward, site.shape(0), site.value.shape(),
                         site.shape(1));
  return {conv.input(site.input(1), site.cotangent()), conv.output(site.input(0), site.cotangent())};
}

Values pool_rule(const Site& site) {
  const auto& pool = site.primitive<graph::Pool>();
  std::vector<PoolAxis> axes = pool.axes;
  Values inputs{widen(site.cotangent())};
  const Shape& shape = site.value.shape();
  if (pool.statistic == PoolStatistic::mean) {
    inputs[0] = inputs[0] / from_formula(inputs[0].dtype(), shape, [&](const Coordinates& at) {
                  Expr count = 1;
                  for (size_t i = 0; i < axes.size(); ++i) count *= axes[i].counted_taps(at[i]);
                  return count;
                });
  } else if (pool.statistic == PoolStatistic::max) {
    const std::vector<Expr> strides = sym::dense_strides(site.shape(0), sym::row_major_order(axes.size()));
    for (size_t i = 0; i < axes.size(); ++i) axes[i].position_stride = strides[i];
    inputs.push_back(
        apply_primitive(graph::Pool(PoolStatistic::position_of_max, axes), {site.input(0)}, {DType::i64, shape}));
  }
  return {apply_primitive(graph::Unpool(axes), inputs, {inputs[0].dtype(), site.shape(0)})};
}

Values unpool_rule(const Site& site) {
  if (site.node().inputs.size() == 1) {
    return {apply_primitive(graph::Pool(PoolStatistic::sum, site.primitive<graph::Unpool>().axes), {site.cotangent()},
                            site.node().inputs[0].type())};
  }
  const Value positions = site.input(1);
  return {where(positions < 0, 0, take(reshape(site.cotangent(), {-1}), positions, 0))};
}

Values fft_rule(const Site& site) {
  using enum kernels::FftKind;
  const auto& transform = site.primitive<graph::Fft>();
  const int axis = transform.axis;
  const int64_t length = transform.length;
  if (transform.kind == half_to_real) {
    const Value bins = interleave(real_fft(site.cotangent(), axis, length));
    const Value has_mirror_image = from_formula(DType::boolean, bins.shape(), [&](const Coordinates& at) {
      return (at[axis] > 0 && at[axis] * 2 < length).indicator();
    });
    return {where(has_mirror_image, bins * 2, bins)};
  }
  const Parts cotangent = deinterleave(site.cotangent());
  const Parts back = transform.kind == inverse ? fft(cotangent, axis, length) : inverse_fft(cotangent, axis, length, 1);
  return {transform.kind == real_to_half ? back.real : interleave(back)};
}

}  // namespace treadle::autograd
