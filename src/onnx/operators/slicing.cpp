#include <algorithm>

#include "onnx/operators/common.h"
#include "ops/rearrange.h"

namespace treadle::onnx {
namespace {

/// A bound of a slice, counted from the start and clamped. Deciding, rather than computing minima, keeps sizes simple.
Expr slice_bound(Expr bound, const Expr& size, const Expr& lowest, const Expr& highest) {
  if (const auto value = bound.constant()) {
    if (*value >= formats::max_elements) return highest;
    if (*value <= -formats::max_elements) return lowest;
  }
  if (hints().decide(bound < 0)) bound += size;
  if (hints().decide(bound < lowest)) return lowest;
  return hints().decide(bound > highest) ? highest : bound;
}

Value slice_node(Call& call) {
  Value x = call.input(0);
  const auto starts = call.sizes_from("starts", 1);
  const auto ends = call.sizes_from("ends", 2);
  require(starts && ends, "starts and ends are both needed");
  const Axes axes = call.fixed_from("axes", 3).value_or(axis_range(0, std::ssize(*starts)));
  const Integers steps = call.fixed_from("steps", 4).value_or(Integers(axes.size(), 1));
  require(starts->size() == axes.size() && ends->size() == axes.size() && steps.size() == axes.size(),
          "starts, ends, axes and steps must have one length");
  for (size_t i = 0; i < axes.size(); ++i) {
    const Expr size = x.shape()[normalize_axis(axes[i], x.rank())];
    const int64_t step = std::clamp<int64_t>(steps[i], -formats::max_elements, formats::max_elements);
    require(step != 0, "a step cannot be 0");
    if (size == 0) continue;
    const Expr highest = step > 0 ? size : size - 1;
    const Expr start = slice_bound((*starts)[i], size, 0, highest);
    const Expr end = slice_bound((*ends)[i], size, step > 0 ? 0 : -1, highest);
    const Expr count = ceil_div(step > 0 ? end - start : start - end, std::abs(step));
    x = slice(x, axes[i], start, hints().decide(count > 0) ? count : 0, count == 1 ? 1 : step);
  }
  return x;
}

Results concat_node(Call& call) {
  return {
      select_elements(call, 0, [&](const std::vector<Value>& parts) { return concat(parts, call.integer("axis")); })};
}

Results split_node(Call& call) {
  const Value x = call.input(0);
  const int axis = normalize_axis(call.integer("axis", 0), x.rank());
  std::vector<Expr> sizes = call.sizes_from("split", 1).value_or(std::vector<Expr>());
  if (sizes.empty() && call.output_count() > 0) {
    const int64_t parts = static_cast<int64_t>(call.output_count());
    const Expr& size = x.shape()[axis];
    const bool is_even = hints().decide(equal(size % parts, 0));
    require(is_even || call.opset() >= 18, "axis {} of the shape {} does not split into {} equal parts", axis,
            describe(x.shape()), parts);
    sizes.assign(parts, is_even ? size / parts : ceil_div(size, parts));
    if (!is_even) sizes.back() = size - sizes[0] * (parts - 1);
  }
  const std::vector<Value> parts = split(x, sizes, axis);
  return {parts.begin(), parts.end()};
}

Value pad_node(Call& call) {
  const Value x = call.input(0);
  const std::vector<Expr> pads = call.sizes_from("pads", 1).value_or(std::vector<Expr>());
  const Axes axes = call.fixed_from("axes", 3).value_or(axis_range(0, x.rank()));
  require(pads.size() == 2 * axes.size(), "expected {} pads, got {}", 2 * axes.size(), pads.size());
  std::vector<Expr> before(x.rank());
  std::vector<Expr> after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    before[normalize_axis(axes[i], x.rank())] = pads[i];
    after[normalize_axis(axes[i], x.rank())] = pads[axes.size() + i];
  }
  const auto mode = static_cast<PadMode>(call.choice("mode", {"constant", "reflect", "edge", "wrap"}));
  if (mode != PadMode::constant) return pad(x, before, after, mode);
  const bool has_filler = call.has(2) && call.input(2).size() != 0;
  return pad(x, before, after, has_filler ? as_scalar(call.input(2)) : scalar(x.dtype(), call.real("value", 0)));
}

Value center_crop_pad(Call& call) {
  const Value x = call.input(0);
  const Shape wanted = call.sizes(call.input(1));
  const Axes axes = call.has_attribute("axes") ? call.integers("axes") : axis_range(0, x.rank());
  require(wanted.size() == axes.size(), "expected {} sizes, got {}", axes.size(), wanted.size());
  std::vector<Expr> before(x.rank());
  std::vector<Expr> after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], x.rank());
    const Expr growth = wanted[i] - x.shape()[axis];
    before[axis] = hints().decide(growth < 0) ? -(-growth / 2) : growth / 2;
    after[axis] = growth - before[axis];
  }
  return pad(x, before, after);
}

Value triangle(Call& call) {
  const Value x = call.input(0);
  const Shape plane = sizes_of(x, x.rank() - 2, x.rank());
  const Value diagonal = from_formula(DType::i64, plane, [](const Coordinates& at) { return at[1] - at[0]; });
  const Value edge = call.has(1) ? as_scalar(call.input(1)) : size_value(0);
  return where(call.flag("upper", true) ? diagonal >= edge : diagonal <= edge, x, 0);
}

}  // namespace

void add_slicing(Registry& registry) {
  registry.add("CenterCropPad", center_crop_pad);
  registry.add("Concat", concat_node, Codes::read);
  registry.add("Pad", pad_node);
  registry.add("Slice", slice_node, Codes::moved);
  registry.add("Split", split_node, Codes::moved);
  registry.add("Trilu", triangle);
}

}  // namespace treadle::onnx
