#include "base/error.h"
#include "nn/operands.h"
#include "ops/create.h"
#include "ops/indexing.h"
#include "ops/pool.h"
#include "ops/views.h"

namespace treadle::nn {
namespace {

using ops::Value;
using Sizes = std::vector<int64_t>;

Value pooled(bool takes_max, const Value& x, const Sizes& window, const Sizes& strides, const Sizes& dilations,
             const Sizes& pads, bool ceil_mode, bool counts_padding) {
  const auto symbolic = [](const Sizes& sizes) { return ops::Shape(sizes.begin(), sizes.end()); };
  const ops::PoolOptions options{symbolic(window), symbolic(strides), symbolic(dilations),
                                 symbolic(pads),   symbolic(pads),    ceil_mode};
  return takes_max ? ops::max_pool(x, options) : ops::average_pool(x, options, counts_padding);
}

Tensor pool(std::string_view name, bool takes_max, const Tensor& x, const PerAxis& window, const PoolOptions& options) {
  const auto each = [&](const PerAxis& sizes, std::string_view what) {
    return with_context(name, [&] { return for_each_axis(sizes, x, what); });
  };
  return lazy::defer(name, pooled, takes_max, x, each(window, "window"),
                     each(options.stride.value_or(window), "stride"), each(options.dilation, "dilation"),
                     each(options.padding, "padding"), options.ceil_mode, options.counts_padding);
}

/// Positions are exact fractions, so that no rounding picks another neighbour.
Value resized_along(const Value& x, int axis, int64_t to, Resampling mode, bool aligns_corners) {
  using namespace ops;
  const int64_t from = hints().fix(x.shape()[axis]);
  require(from > 0 && to > 0, "cannot resize an axis from {} to {}", from, to);
  if (from == to) return x;
  const Value steps = iota(from * to < INT32_MAX / 2 ? DType::i32 : DType::i64, {to}, 0);
  if (mode == Resampling::nearest) return take(x, steps * from / to, axis);
  const int64_t denominator = aligns_corners ? std::max<int64_t>(to - 1, 1) : 2 * to;
  const Value numerator = aligns_corners ? steps * (from - 1) : maximum((2 * steps + 1) * from - to, 0);
  const Value below = numerator / denominator;
  ops::Shape lined_up(x.rank() - axis, 1);
  lined_up[0] = to;
  const Value share = reshape(cast(numerator % denominator, x.dtype()) / denominator, lined_up);
  return take(x, below, axis) * (1 - share) + take(x, minimum(below + 1, from - 1), axis) * share;
}

Value resized(const Value& x, const Sizes& sizes, Resampling mode, bool aligns_corners) {
  require(mode == Resampling::linear ? is_float(x.dtype()) : !aligns_corners,
          "linear resizing takes floats, and only it can align corners");
  Value result = ops::widen(x);
  for (int axis = 2; axis < x.rank(); ++axis)
    result = resized_along(result, axis, sizes[axis - 2], mode, aligns_corners);
  return ops::cast(result, x.dtype());
}

}  // namespace

Tensor max_pool(const Tensor& x, const PerAxis& window, const PoolOptions& options) {
  return pool("max_pool", true, x, window, options);
}

Tensor avg_pool(const Tensor& x, const PerAxis& window, const PoolOptions& options) {
  return pool("avg_pool", false, x, window, options);
}

Tensor resize(const Tensor& x, const PerAxis& size, Resampling mode, bool aligns_corners) {
  return lazy::defer("resize", resized, x, for_each_axis(size, x, "size"), mode, aligns_corners);
}

}  // namespace treadle::nn
