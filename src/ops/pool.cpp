#include "ops/pool.h"

#include <algorithm>

#include "base/error.h"
#include "graph/primitives/pool.h"
#include "ops/elementwise.h"

namespace treadle::ops {
namespace {

using kernels::PoolAxis;
using kernels::PoolStatistic;

constexpr int plain_axes = 2;

void check_rank(const Value& x) {
  require(x.rank() > plain_axes, "pooling needs batch, channel and spatial axes, got the shape {}",
          describe(x.shape()));
}

/// `items`, or `least` for each spatial axis if there are none.
std::vector<Expr> checked_list(std::vector<Expr> items, const Value& x, std::string_view name, int least) {
  const int count = x.rank() - plain_axes;
  if (items.empty()) items.assign(count, least);
  require(std::ssize(items) == count, "the {} must have {} items for the shape {}, got {}", name, count,
          describe(x.shape()), items.size());
  for (const Expr& item : items) {
    if (!hints().decide(item >= least)) fail("the {} must be at least {}, got {}", name, least, describe(items));
  }
  return items;
}

Expr count_windows(const PoolAxis& axis, bool ceil_mode) {
  const Expr room = axis.pad_before + axis.input + axis.pad_after - axis.span(1);
  if (!ceil_mode) return room / axis.stride + 1;
  const Expr count = ceil_div(room, axis.stride) + 1;
  return count - ((count - 1) * axis.stride >= axis.pad_before + axis.input).indicator();
}

std::vector<PoolAxis> sliding_axes(const Value& x, const PoolOptions& options) {
  check_rank(x);
  require(!options.window.empty(), "pooling needs a window");
  const Shape window = checked_list(options.window, x, "window", 1);
  const Shape strides = checked_list(options.strides, x, "strides", 1);
  const Shape dilations = checked_list(options.dilations, x, "dilations", 1);
  const Shape before = checked_list(options.pads_before, x, "pads", 0);
  const Shape after = checked_list(options.pads_after, x, "pads", 0);

  std::vector<PoolAxis> axes{{x.shape()[0], x.shape()[0]}, {x.shape()[1], x.shape()[1]}};
  for (size_t i = 0; i < window.size(); ++i) {
    PoolAxis axis{x.shape()[plain_axes + i], 0, window[i], strides[i], dilations[i], before[i], after[i]};
    axis.output = count_windows(axis, options.ceil_mode);
    if (hints().decide(axis.output < 0))
      fail("the window {} does not fit in the padded shape {}", describe(window), describe(x.shape()));
    axes.push_back(axis);
  }
  return axes;
}

Value pool(PoolStatistic statistic, const Value& x, std::vector<PoolAxis> axes, DType result) {
  require<Unsupported>(x.dtype() > DType::boolean && x.dtype() <= DType::f64, "cannot pool {}; cast it first",
                       x.dtype());
  Shape shape;
  for (const PoolAxis& axis : axes) shape.push_back(axis.output);
  return apply_primitive(graph::Pool(statistic, std::move(axes)), {x}, {result, shape});
}

void require_float(const Value& x) {
  require(is_float(x.dtype()), "only a maximum can pool {}; cast it first", x.dtype());
}

}  // namespace

PoolOptions PoolOptions::whole_plane(const Value& x) {
  check_rank(x);
  return {Shape(x.shape().begin() + plain_axes, x.shape().end())};
}

Value average_pool(const Value& x, const PoolOptions& options, bool count_padding) {
  require_float(x);
  std::vector<PoolAxis> axes = sliding_axes(x, options);
  for (PoolAxis& axis : axes) axis.counts_padding = count_padding;
  return pool(PoolStatistic::mean, x, std::move(axes), x.dtype());
}

Value max_pool(const Value& x, const PoolOptions& options) {
  return pool(PoolStatistic::max, x, sliding_axes(x, options), x.dtype());
}

Value max_pool_indices(const Value& x, const PoolOptions& options, bool column_major) {
  std::vector<PoolAxis> axes = sliding_axes(x, options);
  sym::AxisOrder order = sym::row_major_order(axes.size());
  if (column_major) std::reverse(order.begin() + plain_axes, order.end());
  const std::vector<Expr> strides = sym::dense_strides(x.shape(), order);
  for (size_t i = 0; i < axes.size(); ++i) axes[i].position_stride = strides[i];
  return pool(PoolStatistic::position_of_max, x, std::move(axes), DType::i64);
}

Value lp_pool(const Value& x, const PoolOptions& options, double p) {
  require_float(x);
  require(p > 0, "p must be positive, got {}", p);
  const Value magnitude = abs(widen(x));
  const Value powers = p == 1 ? magnitude : p == 2 ? magnitude * magnitude : pow(magnitude, p);
  const Value total = pool(PoolStatistic::sum, powers, sliding_axes(x, options), powers.dtype());
  return cast(p == 1 ? total : p == 2 ? sqrt(total) : pow(total, 1 / p), x.dtype());
}

}  // namespace treadle::ops
