#include "ops/rearrange.h"

#include <numeric>

#include "base/error.h"
#include "graph/primitives/indexing.h"
#include "kernels/scatter/scatter.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/ordering.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

Expr padded_source(PadMode mode, const Expr& position, const Expr& size) {
  if (mode == PadMode::wrap) return position % size;
  if (mode == PadMode::edge || !hints().decide(size > 1)) return max(min(position, size - 1), 0);
  const Expr period = mode == PadMode::symmetric ? 2 * size : max(2 * (size - 1), 1);
  return min(position % period, period - (mode == PadMode::symmetric ? 1 : 0) - position % period);
}

/// The shape that the indices of the leading axes of `x` broadcast to.
Shape picked_shape(const Value& x, const std::vector<Value>& indices) {
  require(std::ssize(indices) <= x.rank(), "{} indices are too many for the shape {}", indices.size(),
          describe(x.shape()));
  Shape shape;
  for (const Value& index : indices) {
    require(is_integer(index.dtype()), "indices must be integers, got {}", index.dtype());
    shape = broadcast_shapes(shape, index.shape());
  }
  const bool has_source = hints().decide(sym::product(std::span(x.shape()).first(indices.size())) > 0);
  require(has_source || hints().decide(equal(sym::product(shape), 0)), "cannot take elements from an empty axis");
  return shape;
}

}  // namespace

Value tile(const Value& x, const Shape& repetitions) {
  Shape spaced;
  Shape spread;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    spaced.insert(spaced.end(), {1, x.shape()[axis]});
    spread.insert(spread.end(), {repetitions[axis], x.shape()[axis]});
    shape.push_back(repetitions[axis] * x.shape()[axis]);
  }
  return reshape(broadcast_to(reshape(x, spaced), spread), shape);
}

Value repeat(const Value& x, const Expr& count, int64_t axis) {
  const int along = normalize_axis(axis, x.rank());
  Shape spread = x.shape();
  spread.insert(spread.begin() + along + 1, count);
  Shape shape = x.shape();
  shape[along] *= count;
  return reshape(broadcast_to(expand_dims(x, {along + 1}), spread), shape);
}

Value roll(const Value& x, const Expr& shift, int64_t axis) {
  const int along = normalize_axis(axis, x.rank());
  if (x.size() == 0) return x;
  return reindex(x, x.shape(), [&](Coordinates at) {
    at[along] = (at[along] - shift) % x.shape()[along];
    return at;
  });
}

Value pad(const Value& x, const std::vector<Expr>& before, const std::vector<Expr>& after, PadMode mode) {
  if (mode == PadMode::constant) return pad(x, before, after);
  Value kept = x;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Expr cut = hints().decide(before[axis] < 0) ? -before[axis] : 0;
    const Expr left = x.shape()[axis] - cut + (hints().decide(after[axis] < 0) ? after[axis] : 0);
    shape.push_back(before[axis] + x.shape()[axis] + after[axis]);
    require(hints().decide(left > 0 || (equal(left, 0) && equal(shape[axis], 0))),
            "axis {} has no elements to pad with", axis);
    kept = slice(kept, axis, cut, left);
  }
  return reindex(kept, shape, [&](Coordinates at) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (shape[axis] == kept.shape()[axis] || shape[axis] == 0) continue;
      at[axis] =
          padded_source(mode, at[axis] - (hints().decide(before[axis] < 0) ? 0 : before[axis]), kept.shape()[axis]);
    }
    return at;
  });
}

Value band(const Expr& rows, const Expr& columns, const Expr& lowest, const Expr& highest) {
  return from_formula(DType::boolean, {rows, columns}, [&](const Coordinates& at) {
    return (at[1] - at[0] >= lowest && at[1] - at[0] <= highest).indicator();
  });
}

Value gather(const Value& x, const std::vector<Value>& indices) {
  const Shape picked = picked_shape(x, indices);
  Shape shape = picked;
  shape.insert(shape.end(), x.shape().begin() + std::ssize(indices), x.shape().end());
  Coordinates source = graph::position_symbols(shape);
  source.insert(source.erase(source.begin(), source.begin() + std::ssize(picked)), indices.size(), 0);
  std::vector<Value> inputs{x};
  for (const Value& index : indices) {
    Shape lined_up = index.shape();
    lined_up.resize(lined_up.size() + x.rank() - indices.size(), 1);
    inputs.push_back(broadcast_to(reshape(index, lined_up), shape));
  }
  std::vector<int> axes(indices.size());
  std::iota(axes.begin(), axes.end(), 0);
  return apply_primitive(graph::Gather(source, axes), std::move(inputs), {x.dtype(), shape});
}

Value scatter(const Value& x, const std::vector<Value>& indices, const Value& values) {
  const Shape picked = picked_shape(x, indices);
  const Shape leading(x.shape().begin(), x.shape().begin() + std::ssize(indices));
  const Expr rows = sym::product(leading);
  const Expr columns = sym::product(std::span(x.shape()).subspan(indices.size()));
  const DType counting = hints().decide(rows <= INT32_MAX) ? DType::i32 : DType::i64;
  const Value targets = gather(reshape(iota(counting, {rows}, 0), leading), indices);
  Shape shape = picked;
  shape.insert(shape.end(), x.shape().begin() + std::ssize(indices), x.shape().end());
  const Value updates = reshape(broadcast_to(values, shape), {targets.size(), columns});
  return reshape(
      scatter_rows(reshape(x, {rows, columns}), reshape(targets, {targets.size()}), updates, kernels::Combine::replace),
      x.shape());
}

}  // namespace treadle::ops
