#include "ops/window.h"

#include "graph/primitives/overwrite.h"
#include "graph/primitives/views.h"
#include "ops/complex_arithmetic.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

Shape joined_shape(std::span<const Expr> whole, const Window& window) {
  Shape shape;
  for (const int64_t count : window.joined) {
    shape.push_back(sym::product(whole.first(count)));
    whole = whole.subspan(count);
  }
  return shape;
}

Coordinates joined_position(const Window& window, const Coordinates& at) {
  Coordinates position = window.start;
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (window.along[axis] >= 0) position[window.along[axis]] += at[axis] * window.steps[axis];
  }
  return position;
}

/// The inverse of `joined_position`, and whether there is one.
std::pair<Coordinates, Condition> window_position(const Window& window, const Coordinates& position) {
  const auto is_backwards = [&](int axis) { return hints().decide(window.steps[axis] < 0); };
  Coordinates rest;
  for (size_t axis = 0; axis < position.size(); ++axis) rest.push_back(position[axis] - window.start[axis]);
  for (const int axis : window.order) {
    if (is_backwards(axis)) rest[window.along[axis]] += -window.steps[axis] * (window.shape[axis] - 1);
  }
  Coordinates at(window.shape.size());
  Condition inside = true;
  for (const int axis : window.order) {
    if (window.along[axis] < 0) continue;
    Expr& left = rest[window.along[axis]];
    const Expr step = is_backwards(axis) ? -window.steps[axis] : window.steps[axis];
    inside = inside && within(left / step, window.shape[axis]);
    at[axis] = is_backwards(axis) ? window.shape[axis] - 1 - left / step : left / step;
    left = left % step;
  }
  for (const Expr& left : rest) inside = inside && equal(left, 0);
  return {at, inside};
}

/// The sizes of the axes that move, and 1 for the others, from the longest stride to the shortest.
Shape sorted_shape(const Window& window) {
  Shape shape;
  for (const int axis : window.order) shape.push_back(window.along[axis] < 0 ? 1 : window.shape[axis]);
  return shape;
}

}  // namespace

Value read(const Value& x, const Window& window) {
  if (sym::product(window.shape) == 0) return broadcast_to(cast(scalar(DType::f32, 0), x.dtype()), window.shape);
  const Shape sorted = sorted_shape(window);
  const sym::AxisOrder back = sym::inverse_permutation(window.order);
  const Value part =
      window.is_whole
          ? reshape(x, sorted)
          : apply_primitive(
                graph::Reindex(joined_position(window, sym::permuted(graph::position_symbols(sorted), back)), true),
                {reshape(x, joined_shape(x.shape(), window))}, {x.dtype(), sorted});
  return broadcast_to(transpose(part, {back.begin(), back.end()}), window.shape);
}

Value replace(const Value& x, const Window& window, const Value& value) {
  const Value spread = broadcast_to(value, window.shape);
  if (window.is_whole) return reshape(transpose(spread, {window.order.begin(), window.order.end()}), x.shape());
  const Shape shape = joined_shape(x.shape(), window);
  const auto [at, inside] = window_position(window, graph::position_symbols(shape));
  const Value placed = apply_primitive(graph::Reindex(at, inside), {spread}, {x.dtype(), shape});
  const Expr indicator = inside.indicator();
  const Value is_inside = from_formula(DType::boolean, shape, [&](const Coordinates&) { return indicator; });
  return reshape(where(is_inside, placed, reshape(x, shape)), x.shape());
}

Parts updated(const Parts& old, const Parts& value, const Parts& scale, const Value& mask) {
  const Parts result = scale.real ? where(is_nonzero(scale), value + scale * old, value) : value;
  return mask ? where(mask, result, old) : result;
}

Value overwrite(const Shape& whole, const Window& window, const Parts& value, const Parts& scale, const Value& mask) {
  std::vector<Value> inputs;
  for (const Value& input : {value.real, value.imaginary, scale.real, scale.imaginary, mask}) {
    if (input) inputs.push_back(broadcast_to(input, window.shape));
  }
  graph::Overwrite primitive;
  primitive.position =
      sym::flatten(joined_position(window, graph::position_symbols(window.shape)), joined_shape(whole, window));
  primitive.order = window.order;
  primitive.parts = value.imaginary ? 2 : 1;
  const Shape storage{sym::product(whole) * primitive.parts};
  return apply_primitive(std::move(primitive), std::move(inputs), {value.real.dtype(), storage});
}

}  // namespace treadle::ops
