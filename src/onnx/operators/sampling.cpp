// Operators that read images at positions that are computed.

#include "onnx/operators/common.h"
#include "onnx/operators/windows.h"
#include "ops/math.h"
#include "ops/matmul.h"

namespace treadle::onnx {
namespace {

enum class Border : uint8_t { zeros, clamped, reflected };
enum class Filter : uint8_t { linear, nearest, cubic };

/// A whole position along one axis, and its share of the result.
struct Tap {
  Value position;
  Value weight;
};

Value reflect(const Value& position, const Value& lowest, const Value& highest) {
  const Value range = highest - lowest;
  const Value folded = fmod(abs(position - lowest), range * 2);
  return where(range > 0, highest - abs(folded - range), lowest);
}

std::vector<Tap> taps_at(const Value& position, Filter filter) {
  if (filter == Filter::nearest) return {{round(position), scalar(position.dtype(), 1)}};
  const Value below = floor(position);
  const Value t = position - below;
  if (filter == Filter::linear) return {{below, 1 - t}, {below + 1, t}};
  constexpr double a = -0.75;
  const auto inner = [](const Value& d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
  const auto outer = [](const Value& d) { return (((d - 5) * d + 8) * d - 4) * a; };
  return {{below - 1, outer(t + 1)}, {below, inner(t)}, {below + 1, inner(1 - t)}, {below + 2, outer(2 - t)}};
}

/// x[batch, channel, space...] at the `taps` of each spatial axis, which are [batch, point]. It is zero outside.
Value weighted_samples(const Value& x, const std::vector<std::vector<Tap>>& taps) {
  // The taps of all axes are combined along a new last axis, and summed over it.
  Value offsets = reshape(scalar(DType::i64, 0), {1, 1, 1});
  Value weights = reshape(scalar(compute_type(x.dtype()), 1), {1, 1, 1});
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    const Expr& size = x.shape()[axis + 2];
    std::vector<Value> more_offsets;
    std::vector<Value> more_weights;
    for (const auto& [position, weight] : taps[axis]) {
      const Value inside = (position >= 0) & (position < size_value(size, position.dtype()));
      more_offsets.push_back(offsets * size_value(size) +
                             expand_dims(cast(where(inside, position, 0), DType::i64), {2}));
      more_weights.push_back(weights * expand_dims(cast(where(inside, weight, 0), weights.dtype()), {2}));
    }
    offsets = concat(more_offsets, 2);
    weights = concat(more_weights, 2);
  }
  const Shape shape{x.shape()[0], x.shape()[1], offsets.shape()[1], offsets.shape()[2]};
  const Value planes = reshape(widen(x), {shape[0], shape[1], sym::product(sizes_of(x, 2, x.rank())), 1});
  const Value samples = take_along_axis(broadcast_to(planes, joined(sizes_of(planes, 0, 3), {shape[3]})),
                                        broadcast_to(expand_dims(offsets, {1}), shape), 2);
  return squeeze(sum(samples * expand_dims(weights, {1}), {3}), {3});
}

Value grid_sample(Call& call) {
  const Value x = call.input(0);
  const Value grid = widen(call.input(1));
  require_rank(x, 3, 5, "the input");
  require_rank(grid, x.rank(), x.rank(), "the grid");
  const int axes = x.rank() - 2;
  const Shape space = sizes_of(grid, 1, axes + 1);
  const auto filter =
      static_cast<Filter>(call.choice("mode", {"linear", "nearest", "cubic", "bilinear", "nearest", "bicubic"}) % 3);
  const auto border = static_cast<Border>(call.choice("padding_mode", {"zeros", "border", "reflection"}));
  const double margin = call.flag("align_corners") ? 0 : 0.5;
  const Value points = reshape(conform(grid, joined(joined({x.shape()[0]}, space), {axes}), "the grid"),
                               {x.shape()[0], sym::product(space), axes});
  std::vector<std::vector<Tap>> taps;
  for (int axis = 0; axis < axes; ++axis) {
    const Value last = size_value(x.shape()[axis + 2] - 1, grid.dtype());
    const auto confined = [&](const Value& position) {
      if (border == Border::zeros) return position;
      return minimum(
          maximum(
              border == Border::clamped ? position : reflect(position, scalar(grid.dtype(), -margin), last + margin),
              0),
          last);
    };
    const Value position =
        (squeeze(slice(points, 2, axes - 1 - axis, 1), {2}) + 1) * 0.5 * (last + 2 * margin) - margin;
    for (Tap& tap : taps.emplace_back(taps_at(filter == Filter::cubic ? position : confined(position), filter))) {
      if (filter == Filter::cubic) tap.position = confined(tap.position);
    }
  }
  return cast(reshape(weighted_samples(x, taps), joined(sizes_of(x, 0, 2), space)), x.dtype());
}

Value affine_grid(Call& call) {
  const Value theta = widen(call.input(0));
  const Shape size = call.sizes(call.input(1));
  require(size.size() == 4 || size.size() == 5, "size must have 4 or 5 numbers, got {}", size.size());
  const Shape space(size.begin() + 2, size.end());
  const int axes = static_cast<int>(space.size());
  const Value rows = reshape(conform(theta, {size[0], axes, axes + 1}, "theta"),
                             joined(joined({size[0]}, Shape(axes, 1)), {axes, axes + 1}));
  const auto column = [&](int i) { return squeeze(slice(rows, -1, i, 1), {-1}); };
  Value grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const Value at = iota(theta.dtype(), joined(space, {1}), axis);
    const Value count = size_value(space[axis], theta.dtype());
    grid = grid + column(axes - 1 - axis) *
                      (call.flag("align_corners") ? at * 2 / maximum(count - 1, 1) - 1 : (at * 2 + 1) / count - 1);
  }
  return cast(grid, call.input(0).dtype());
}

Value deformable_convolution(Call& call) {
  const Value x = call.input(0);
  const Value w = call.input(1);
  require_rank(x, 3, 5, "the input");
  require_rank(w, x.rank(), x.rank(), "the weights");
  const int axes = x.rank() - 2;
  const Shape window = sizes_of(w, 2, x.rank());
  const Shape space = sizes_of(call.input(2), 2, x.rank());
  const Padding padding = padding_of(call, sizes_of(x, 2, x.rank()), window);
  const int64_t groups = call.integer("group", 1);
  const Shape reads{x.shape()[0] * call.integer("offset_group", 1), sym::product(window), sym::product(space)};
  const Value offsets = reshape(widen(call.input(2)), {reads[0], reads[1], axes, reads[2]});
  std::vector<std::vector<Tap>> taps;
  for (int axis = 0; axis < axes; ++axis) {
    const Value regular = from_formula(offsets.dtype(), reads, [&](const Coordinates& at) {
      return sym::unflatten(at[1], window)[axis] * steps_of(call, "dilations", axes)[axis] +
             sym::unflatten(at[2], space)[axis] * steps_of(call, "strides", axes)[axis] - padding.before[axis];
    });
    taps.push_back(
        taps_at(reshape(regular + squeeze(slice(offsets, 2, axis, 1), {2}), {reads[0], -1}), Filter::linear));
  }
  Value patches = weighted_samples(reshape(x, joined({reads[0], -1}, sizes_of(x, 2, x.rank()))), taps);
  if (call.has(4)) patches = patches * reshape(widen(call.input(4)), {reads[0], 1, -1});
  const Value product = matmul(reshape(w, {groups, -1, w.shape()[1] * reads[1]}),
                               reshape(cast(patches, x.dtype()), {x.shape()[0], groups, -1, reads[2]}));
  const Value y = reshape(product, joined({x.shape()[0], w.shape()[0]}, space));
  return call.has(3) ? y + along_axis(call.input(3), 1, y.rank()) : y;
}

Value columns_to_image(Call& call) {
  const Value x = call.input(0);
  require_rank(x, 3, 3, "the input");
  const Shape image = call.sizes(call.input(1));
  const Integers fixed_block = call.fixed(call.input(2));
  const Shape block(fixed_block.begin(), fixed_block.end());
  const size_t axes = image.size();
  const Padding padding = padding_of(call, image, block);
  const Integers strides = steps_of(call, "strides", axes);
  const Integers dilations = steps_of(call, "dilations", axes);
  Shape blocks;
  for (size_t i = 0; i < axes; ++i)
    blocks.push_back(
        (image[i] + padding.before[i] + padding.after[i] - (block[i] - 1) * dilations[i] - 1) / strides[i] + 1);
  const Value columns = reshape(x, joined({x.shape()[0], -1, sym::product(block)}, blocks));
  const Shape shape = joined(joined(sizes_of(columns, 0, 2), image), {sym::product(block)});
  const Value contributions = reindex(columns, shape, [&](const Coordinates& at) {
    Coordinates from{at[0], at[1], at.back()};
    for (size_t i = 0; i < axes; ++i) {
      const Expr start = at[i + 2] + padding.before[i] - sym::unflatten(at.back(), block)[i] * dilations[i];
      from.push_back(select(equal(start % strides[i], 0), start / strides[i], -1));
    }
    return from;
  });
  return squeeze(sum(contributions, {-1}), {-1});
}

}  // namespace

void add_sampling(Registry& registry) {
  registry.add("AffineGrid", affine_grid);
  registry.add("Col2Im", columns_to_image);
  registry.add("DeformConv", deformable_convolution);
  registry.add("GridSample", grid_sample);
}

}  // namespace treadle::onnx
