#include "ops/views.h"

#include <algorithm>

#include "base/error.h"
#include "graph/primitives/views.h"

namespace treadle::ops {
namespace {

std::vector<bool> mark_axes(const std::vector<int64_t>& axes, int rank) {
  std::vector<bool> marked(rank);
  for (const int64_t axis : axes) {
    require(!marked[normalize_axis(axis, rank)], "the axes {} repeat one", axes);
    marked[normalize_axis(axis, rank)] = true;
  }
  return marked;
}

/// The same elements, with sizes that are equal today written another way.
Value relabel(const Value& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  return apply_primitive(graph::Reindex(graph::position_symbols(shape), true), {x}, {x.dtype(), shape});
}

void require_sizes(const Shape& shape) {
  for (const Expr& size : shape) {
    if (!hints().decide(size >= 0)) fail("the shape {} has a negative size", describe(shape));
  }
}

}  // namespace

Value reshape(const Value& x, Shape shape) {
  const Shape asked = shape;
  if (const auto unknown = std::ranges::find(shape, Expr(-1)); unknown != shape.end()) {
    *unknown = 1;
    const Expr others = sym::product(shape);
    if (!hints().decide(others > 0)) fail("cannot infer a size in the shape {}", describe(asked));
    *unknown = x.size() / others;
  }
  require_sizes(shape);
  if (!hints().decide(equal(sym::product(shape), x.size())))
    fail("cannot reshape {} to {}", describe(x.shape()), describe(asked));
  const Value& source = x.node().as<graph::Reshape>() != nullptr ? x.node().inputs[0] : x;
  if (source.shape() == shape) return source;
  return apply_primitive(graph::Reshape(), {source}, {x.dtype(), std::move(shape)});
}

Value transpose(const Value& x, const std::vector<int64_t>& axes) {
  require(std::ssize(axes) == x.rank(), "cannot transpose a tensor of rank {} by {}", x.rank(), axes);
  mark_axes(axes, x.rank());
  const auto* inner = x.node().as<graph::Transpose>();
  const Value& source = inner != nullptr ? x.node().inputs[0] : x;
  sym::AxisOrder order;
  for (const int64_t axis : axes)
    order.push_back(inner != nullptr ? inner->axes[normalize_axis(axis, x.rank())] : normalize_axis(axis, x.rank()));
  if (std::ranges::is_sorted(order)) return source;
  return apply_primitive(graph::Transpose(order), {source}, {x.dtype(), sym::permuted(source.shape(), order)});
}

Value swap_axes(const Value& x, int64_t a, int64_t b) {
  const sym::AxisOrder order = sym::row_major_order(x.rank());
  std::vector<int64_t> axes(order.begin(), order.end());
  std::swap(axes[normalize_axis(a, x.rank())], axes[normalize_axis(b, x.rank())]);
  return transpose(x, axes);
}

Value move_axis(const Value& x, int64_t from, int64_t to) {
  const sym::AxisOrder order = sym::row_major_order(x.rank());
  std::vector<int64_t> axes(order.begin(), order.end());
  axes.erase(axes.begin() + normalize_axis(from, x.rank()));
  axes.insert(axes.begin() + normalize_axis(to, x.rank()), from);
  return transpose(x, axes);
}

Value expand_dims(const Value& x, const std::vector<int64_t>& axes) {
  Shape shape;
  auto next = x.shape().begin();
  for (const bool is_new : mark_axes(axes, x.rank() + static_cast<int>(axes.size())))
    shape.push_back(is_new ? 1 : *next++);
  return reshape(x, shape);
}

Value squeeze(const Value& x, const std::vector<int64_t>& axes) {
  const std::vector<bool> removed = mark_axes(axes, x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!removed[axis]) {
      shape.push_back(x.shape()[axis]);
    } else if (!hints().decide(equal(x.shape()[axis], 1))) {
      fail("cannot squeeze axis {} of the shape {}, since its size is not 1", axis, describe(x.shape()));
    }
  }
  return reshape(x, shape);
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 1; i <= shorter.size(); ++i) {
    Expr& size = result[result.size() - i];
    const Expr& other = shorter[shorter.size() - i];
    if (other == 1) continue;
    if (size == 1) {
      size = other;
    } else if (hints().decide(equal(size, other))) {
      if (other.constant()) size = other;
    } else if (hints().decide(equal(size, 1))) {
      size = other;
    } else if (!hints().decide(equal(other, 1))) {
      fail("the shapes {} and {} do not broadcast", describe(a), describe(b));
    }
  }
  return result;
}

Value broadcast_to(const Value& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  require_sizes(shape);
  const auto refuse = [&] { fail("cannot broadcast the shape {} to {}", describe(x.shape()), describe(shape)); };
  if (x.shape().size() > shape.size()) refuse();
  Shape lined_up = x.shape();
  for (size_t i = 1; i <= lined_up.size(); ++i) {
    Expr& size = lined_up[lined_up.size() - i];
    const Expr& wanted = shape[shape.size() - i];
    if (size == 1) continue;
    const bool same = hints().decide(equal(size, wanted));
    if (!same && !hints().decide(equal(size, 1))) refuse();
    size = same ? wanted : 1;
  }
  const Value source = relabel(x, lined_up);
  if (source.size() == sym::product(shape) && source.size() != 0) return reshape(source, shape);
  return apply_primitive(graph::Broadcast(), {source}, {x.dtype(), shape});
}

Value conform(const Value& x, const Shape& shape, std::string_view what) {
  if (!std::ranges::equal(x.shape(), shape, [](const Expr& a, const Expr& b) { return hints().decide(equal(a, b)); })) {
    fail("{} must have shape {}, got {}", what, describe(shape), describe(x.shape()));
  }
  return relabel(x, shape);
}

Value slice(const Value& x, int64_t axis, const Expr& start, const Expr& count, int64_t step) {
  const int along = normalize_axis(axis, x.rank());
  if (start == 0 && step == 1 && count == x.shape()[along]) return x;
  Shape shape = x.shape();
  shape[along] = count;
  Coordinates source = graph::position_symbols(shape);
  source[along] = start + source[along] * step;
  return apply_primitive(graph::Reindex(source, true), {x}, {x.dtype(), shape});
}

Value pad(const Value& x, const std::vector<Expr>& before, const std::vector<Expr>& after) {
  require(std::ssize(before) == x.rank() && std::ssize(after) == x.rank(),
          "padding needs two amounts for each of {} axes", x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) shape.push_back(before[axis] + x.shape()[axis] + after[axis]);
  return reindex(x, shape, [&](Coordinates at) {
    for (int axis = 0; axis < x.rank(); ++axis) at[axis] = at[axis] - before[axis];
    return at;
  });
}

Value reindex(const Value& x, const Shape& shape, FunctionRef<Coordinates(const Coordinates&)> source) {
  require_sizes(shape);
  const Coordinates at = graph::position_symbols(shape);
  const Coordinates from = source(at);
  if (shape == x.shape() && from == at) return x;
  Condition inside = true;
  for (int axis = 0; axis < x.rank(); ++axis) inside = inside && within(from.at(axis), x.shape()[axis]);
  return apply_primitive(graph::Reindex(from, inside), {x}, {x.dtype(), shape});
}

}  // namespace treadle::ops
