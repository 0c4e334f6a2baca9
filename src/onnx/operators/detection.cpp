#include <array>

#include "graph/primitives/suppress.h"
#include "onnx/operators/common.h"
#include "onnx/operators/windows.h"
#include "ops/ordering.h"

namespace treadle::onnx {
namespace {

/// [region, cell, tap] along one axis. Each of a cell's samples has two taps.
struct RegionTaps {
  Value positions;
  Value weights;
  Value is_used;  ///< Regions differ in how many samples they take.
  Value samples;
};

RegionTaps region_taps(Call& call, int axis) {
  const bool is_aligned =
      call.opset() >= 16 && call.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0;
  const auto edge = [&](int column) {
    return expand_dims(widen(slice(call.input(1), 1, column, 1)), {2}) * call.real("spatial_scale", 1) -
           (is_aligned ? 0.5 : 0);
  };
  const Value start = edge(1 - axis);
  const DType real = start.dtype();
  const int64_t cells = call.integer(axis == 0 ? "output_height" : "output_width", 1);
  const Value cell = (is_aligned ? edge(3 - axis) - start : maximum(edge(3 - axis) - start, 1)) / cells;
  const int64_t ratio = call.integer("sampling_ratio", 0);
  const Value samples = ratio > 0 ? broadcast_to(scalar(real, static_cast<double>(ratio)), cell.shape()) : ceil(cell);
  const Expr taps = 2 * (ratio > 0 ? ratio : call.size(cast(maximum(max(samples, {0}), 1), DType::i64)));
  const Value sample = from_formula(real, {taps}, [](const Coordinates& at) { return at[0] / 2; });
  const Value side = from_formula(real, {taps}, [](const Coordinates& at) { return at[0] % 2; });
  const Value position = start + cell * (iota(real, {cells, 1}, 0) + (sample + 0.5) / maximum(samples, 1));
  const Value last = size_value(call.input(0).shape()[2 + axis] - 1, real);
  const Value clamped = minimum(maximum(position, 0), last);
  const Value tap = floor(clamped) + side;
  const Value weights = where((position >= -1) & (position <= last + 1), 1 - abs(tap - clamped), 0);
  return {cast(minimum(tap, last), DType::i64), weights, sample < samples, samples};
}

// The taps of both axes line up as [region, channel, cell down, cell across, tap down, tap across].
Value down(const Value& taps) { return expand_dims(taps, {1, 3, 5}); }
Value across(const Value& taps) { return expand_dims(taps, {1, 2, 4}); }

Value region_samples(const Value& x, const Value& images, const Value& rows, const Value& columns) {
  const Shape& s = x.shape();
  const Value planes =
      along_axis(checked_indices(images, s[0]), 0, 6) * size_value(s[1]) + iota(DType::i64, {s[1], 1, 1, 1, 1}, 0);
  return take(reshape(x, {x.size()}), (planes * size_value(s[2]) + down(rows)) * size_value(s[3]) + across(columns), 0);
}

Value roi_align(Call& call) {
  const Value x = call.input(0);
  require_rank(x, 4, 4, "the input");
  conform(call.input(1), {call.input(2).size(), 4}, "rois");
  const RegionTaps rows = region_taps(call, 0);
  const RegionTaps columns = region_taps(call, 1);
  const Value terms = widen(region_samples(x, call.input(2), rows.positions, columns.positions)) * down(rows.weights) *
                      across(columns.weights);
  const Value is_used = down(rows.is_used) & across(columns.is_used);
  const Value count = down(rows.samples) * across(columns.samples);
  const Value pooled = call.choice("mode", {"avg", "max"}) == 0
                           ? sum(where(is_used, terms, 0), {4, 5}) / count
                           : max(where(is_used, terms, scalar(Scalar::lowest(terms.dtype()))), {4, 5});
  return cast(squeeze(where(count > 0, pooled, 0), {4, 5}), x.dtype());
}

/// [region, cell, 1] along one axis: where each cell starts and ends.
std::pair<Value, Value> cell_bounds(const Call& call, int axis, int64_t cells) {
  const auto edge = [&](int column) {
    const Value scaled = expand_dims(widen(slice(call.input(1), 1, column, 1)), {2}) * call.real("spatial_scale", 1);
    return trunc(scaled + where(scaled < 0, scalar(scaled.dtype(), -0.5), 0.5));
  };
  const Value start = edge(2 - axis);
  const Value cell = maximum(edge(4 - axis) - start + 1, 1) / cells;
  const Value size = size_value(call.input(0).shape()[2 + axis], start.dtype());
  const auto clamped = [&](const Value& offset) { return cast(minimum(maximum(start + offset, 0), size), DType::i64); };
  const Value index = iota(start.dtype(), {cells, 1}, 0);
  return {clamped(floor(index * cell)), clamped(ceil((index + 1) * cell))};
}

Value max_roi_pool(Call& call) {
  const Value x = call.input(0);
  require_rank(x, 4, 4, "the input");
  require_rank(call.input(1), 2, 2, "rois");
  conform(call.input(1), {call.input(1).shape()[0], 5}, "rois");
  const Integers cells = steps_of(call, "pooled_shape", 2);
  std::array<Value, 2> taps;
  std::array<Value, 2> is_filled;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [first, end] = cell_bounds(call, axis, cells[axis]);
    const Expr longest = call.size(maximum(max(end - first, {0, 1}), 1));
    // A shorter cell reads its last place again.
    taps[axis] = maximum(minimum(first + iota(DType::i64, {longest}, 0), end - 1), 0);
    is_filled[axis] = end > first;
  }
  const Value images = cast(slice(call.input(1), 1, 0, 1), DType::i64);
  const Value greatest = max(region_samples(x, images, taps[0], taps[1]), {4, 5});
  return squeeze(where(down(is_filled[0]) & across(is_filled[1]), greatest, 0), {4, 5});
}

/// [..., box, box] for boxes[..., box, 4].
Value overlap_ratios(const Value& boxes, bool centred) {
  Value area = scalar(boxes.dtype(), 1);
  Value shared = area;
  for (int axis = 0; axis < 2; ++axis) {
    const Value a = slice(boxes, -1, axis, 1);
    const Value b = slice(boxes, -1, axis + 2, 1);
    const Value low = centred ? a - b * 0.5 : minimum(a, b);
    const Value high = centred ? a + b * 0.5 : maximum(a, b);
    area = area * (high - low);
    shared = shared * maximum(minimum(high, swap_axes(high, -1, -2)) - maximum(low, swap_axes(low, -1, -2)), 0);
  }
  return shared / (area + swap_axes(area, -1, -2) - shared);
}

Value non_max_suppression(Call& call) {
  const Value scores = call.input(1);
  require_rank(scores, 3, 3, "scores");
  const Shape& s = scores.shape();
  const Expr groups = s[0] * s[1];
  const Value order = argsort(scores, 2, true);
  const Shape by_class{s[0], s[1], s[2], 4};
  const Value boxes = broadcast_to(expand_dims(conform(call.input(0), {s[0], s[2], 4}, "boxes"), {1}), by_class);
  const Value ranked = take_along_axis(boxes, broadcast_to(expand_dims(order, {3}), by_class), 2);
  const auto setting = [&](size_t input, DType dtype) {
    return call.has(input) ? as_scalar(call.input(input)) : scalar(dtype, 0);
  };
  const Value conflicts = overlap_ratios(ranked, call.flag("center_point_box")) > setting(3, scores.dtype());
  const Value eligible = call.has(4) ? take_along_axis(scores, order, 2) > as_scalar(call.input(4))
                                     : broadcast_to(scalar(DType::boolean, 1), s);
  const Value limit = cast(minimum(maximum(setting(2, DType::i64), 0), size_value(s[2])), DType::i32);
  const Value kept = apply_primitive(
      graph::Suppress(), {reshape(eligible, {groups, s[2]}), reshape(conflicts, {groups, s[2], s[2]}), limit},
      {DType::i32, {groups, s[2]}});

  const Value flat = reshape(kept, {kept.size()});
  const Value chosen = cast(slice(argsort(flat, 0, true), 0, 0, call.size(sum(flat, {0}))), DType::i64);
  const Value group = expand_dims(chosen / size_value(s[2]), {1});
  const Value box = cast(take(reshape(order, {order.size()}), chosen, 0), DType::i64);
  return concat({group / size_value(s[1]), group % size_value(s[1]), expand_dims(box, {1})}, 1);
}

}  // namespace

void add_detection(Registry& registry) {
  registry.add("MaxRoiPool", max_roi_pool);
  registry.add("NonMaxSuppression", non_max_suppression);
  registry.add("RoiAlign", roi_align);
}

}  // namespace treadle::onnx
