#include "ops/conv.h"

#include "base/error.h"
#include "graph/primitives/products.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

template <class T>
std::vector<T> per_axis(const std::vector<T>& given, size_t axes, int fallback, std::string_view what) {
  require(given.empty() || given.size() == axes, "expected {} {}, got {}", axes, what, given);
  return given.empty() ? std::vector<T>(axes, fallback) : given;
}

}  // namespace

Value conv(const Value& x, const Value& w, const ConvOptions& options) {
  const DType dtype = x.dtype();
  require(w.dtype() == dtype, "a convolution needs operands of one type, got {} and {}", dtype, w.dtype());
  require<Unsupported>(dtype != DType::boolean && dtype <= DType::f64, "a convolution does not take {}; cast it first",
                       dtype);
  if (is_integer(dtype) && dtype != compute_type(dtype)) return cast(conv(widen(x), widen(w), options), dtype);
  const int64_t groups = options.groups;
  if (x.rank() < 3 || w.rank() != x.rank() || groups < 1 ||
      !hints().decide(equal(x.shape()[1], w.shape()[1] * groups) && equal(w.shape()[0] % groups, 0))) {
    fail("cannot convolve an input of shape {} with weights of shape {} in {} groups", describe(x.shape()),
         describe(w.shape()), groups);
  }
  // Kernels are built for one shape of weights.
  Shape w_shape;
  for (const Expr& size : w.shape()) w_shape.emplace_back(hints().fix(size));
  Shape x_shape = x.shape();
  x_shape[1] = w_shape[1] * groups;

  const size_t spatial = x.rank() - 2;
  const auto strides = per_axis(options.strides, spatial, 1, "strides");
  const auto dilations = per_axis(options.dilations, spatial, 1, "dilations");
  const auto before = per_axis(options.pads_before, spatial, 0, "pads");
  const auto after = per_axis(options.pads_after, spatial, 0, "pads");
  Shape shape{x_shape[0], w_shape[0]};
  std::vector<kernels::ConvAxis> axes;
  for (size_t i = 0; i < spatial; ++i) {
    require(strides[i] > 0 && dilations[i] > 0, "strides and dilations must be positive, got {} and {}", strides,
            dilations);
    const Expr slack = x_shape[i + 2] + before[i] + after[i] - (w_shape[i + 2] - 1) * dilations[i] - 1;
    if (!hints().decide(slack >= 0))
      fail("a window of shape {} does not fit in the padded input of shape {}", describe(w_shape), describe(x_shape));
    shape.push_back(slack / strides[i] + 1);
    axes.push_back({strides[i], dilations[i], before[i]});
  }
  return apply_primitive(graph::Conv(axes, groups),
                         {conform(x, x_shape, "the input"), conform(w, w_shape, "the weights")}, {dtype, shape});
}

}  // namespace treadle::ops
