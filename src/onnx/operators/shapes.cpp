#include <algorithm>

#include "onnx/operators/common.h"
#include "onnx/operators/quantization.h"

namespace treadle::onnx {
namespace {

Value shape_of(Call& call) {
  const Value x = call.input(0);
  const auto bound = [&](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank()));
  };
  const int start = bound(call.integer("start", 0));
  return size_list(sizes_of(x, start, std::max(start, bound(call.integer("end", x.rank())))));
}

Value reshape_node(Call& call) {
  const Value x = call.input(0);
  Shape shape = call.sizes(call.input(1));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (hints().decide(equal(shape[axis], -1))) shape[axis] = -1;
    if (call.flag("allowzero") || !hints().decide(equal(shape[axis], 0))) continue;
    require(axis < x.shape().size(), "a size of 0 copies axis {}, which the shape {} lacks", axis, describe(x.shape()));
    shape[axis] = x.shape()[axis];
  }
  return reshape(x, shape);
}

Value flatten(Call& call) {
  const Value x = call.input(0);
  const int64_t given = call.integer("axis", 1);
  const int axis = given == x.rank() ? x.rank() : normalize_axis(given, x.rank());
  return reshape(x, {sym::product(sizes_of(x, 0, axis)), sym::product(sizes_of(x, axis, x.rank()))});
}

Value squeeze_node(Call& call) {
  const Value x = call.input(0);
  Axes axes = call.fixed_from("axes", 1).value_or(Axes());
  if (axes.empty()) {
    axes = axis_range(0, x.rank());
    std::erase_if(axes, [&](int64_t axis) { return !hints().decide(equal(x.shape()[axis], 1)); });
  }
  return squeeze(x, axes);
}

Value unsqueeze(Call& call) {
  const auto axes = call.fixed_from("axes", 1);
  require(axes.has_value(), "the axes are missing");
  return expand_dims(call.input(0), *axes);
}

Results transpose_node(Call& call) {
  Axes axes = axis_range(0, call.input(0).rank());
  std::ranges::reverse(axes);
  if (call.has_attribute("perm")) axes = call.integers("perm");
  if (call.datum(0).quantized) return {dequantized(transpose(*call.datum(0).quantized, axes))};
  return {transpose(call.input(0), axes)};
}

Value expand(Call& call) {
  const Value x = call.input(0);
  return broadcast_to(x, broadcast_shapes(x.shape(), call.sizes(call.input(1))));
}

Value tile(Call& call) {
  const Value x = call.input(0);
  const std::vector<Expr> repeats = call.sizes(call.input(1));
  require(repeats.size() == x.shape().size(), "expected {} repeats, got {}", x.rank(), repeats.size());
  Shape spaced;
  Shape repeated;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    spaced.insert(spaced.end(), {1, x.shape()[axis]});
    repeated.insert(repeated.end(), {repeats[axis], x.shape()[axis]});
    shape.push_back(repeats[axis] * x.shape()[axis]);
  }
  return reshape(broadcast_to(reshape(x, spaced), repeated), shape);
}

int64_t block_size(const Call& call) {
  require_rank(call.input(0), 4, 4, "the input");
  const int64_t block = call.integer("blocksize");
  require(block > 0 && block <= INT32_MAX, "blocksize must be positive, got {}", block);
  return block;
}

Value depth_to_space(Call& call) {
  const int64_t block = block_size(call);
  const Value x = call.input(0);
  const Shape& s = x.shape();
  const Expr depth = s[1] / (block * block);
  const Value blocks = call.choice("mode", {"DCR", "CRD"}) == 0
                           ? transpose(reshape(x, {s[0], block, block, depth, s[2], s[3]}), {0, 3, 4, 1, 5, 2})
                           : transpose(reshape(x, {s[0], depth, block, block, s[2], s[3]}), {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {s[0], depth, s[2] * block, s[3] * block});
}

Value space_to_depth(Call& call) {
  const int64_t block = block_size(call);
  const Value x = call.input(0);
  const Shape& s = x.shape();
  const Value blocks = reshape(x, {s[0], s[1], s[2] / block, block, s[3] / block, block});
  return reshape(transpose(blocks, {0, 3, 5, 1, 2, 4}), {s[0], s[1] * block * block, s[2] / block, s[3] / block});
}

}  // namespace

void add_shapes(Registry& registry) {
  registry.add("DepthToSpace", depth_to_space, Codes::moved);
  registry.add("Expand", expand, Codes::moved);
  registry.add("Flatten", flatten, Codes::moved);
  registry.add("Reshape", reshape_node, Codes::moved);
  registry.add("Shape", shape_of, Codes::read);
  registry.add("Size", [](Call& call) { return size_value(call.input(0).size()); }, Codes::read);
  registry.add("SpaceToDepth", space_to_depth, Codes::moved);
  registry.add("Squeeze", squeeze_node, Codes::moved);
  registry.add("Tile", tile, Codes::moved);
  registry.add("Transpose", transpose_node, Codes::moved);
  registry.add("Unsqueeze", unsqueeze, Codes::moved);
  // For Scan's outputs.
  registry.add(
      "treadle:MoveFirstAxis", [](Call& call) { return move_axis(call.input(0), 0, call.integer("to")); },
      Codes::moved);
}

}  // namespace treadle::onnx
