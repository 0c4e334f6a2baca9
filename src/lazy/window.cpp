#include "lazy/window.h"

#include <algorithm>
#include <utility>

#include "base/math.h"

namespace treadle::lazy {
namespace {

/// A layout, as steps along the axes of an array in which some neighbours have been joined.
struct Steps {
  std::vector<int64_t> joined;
  Shape sizes;
  Shape start;
  std::vector<int64_t> along;  ///< By axis of the layout; -1 for one that does not move.
  Shape steps;

  Steps(const Shape& whole, const Layout& layout) : joined(whole.size(), 1), sizes(whole) {
    if (element_count(layout.shape) == 0) {
      start.resize(sizes.size());
      along.resize(layout.shape.size(), -1);
      steps.resize(layout.shape.size());
      return;
    }
    while (const auto axis = try_placing(layout)) {
      joined[*axis] += joined[*axis + 1];
      sizes[*axis] *= sizes[*axis + 1];
      joined.erase(joined.begin() + *axis + 1);
      sizes.erase(sizes.begin() + *axis + 1);
    }
  }

  /// Gives an axis to join with the next one, if a step would carry from one into the other.
  std::optional<size_t> try_placing(const Layout& layout) {
    const Shape strides = Layout::dense(sizes).strides;
    start.clear();
    for (size_t axis = 0; axis < sizes.size(); ++axis) start.push_back(layout.offset / strides[axis] % sizes[axis]);
    Shape lowest = start;
    Shape highest = start;
    along.assign(layout.shape.size(), -1);
    steps.assign(layout.shape.size(), 0);
    for (size_t i = 0; i < layout.shape.size(); ++i) {
      const int64_t stride = layout.strides[i];
      if (layout.shape[i] == 1 || stride == 0) continue;
      const size_t axis = std::ranges::lower_bound(strides, std::abs(stride), std::greater()) - strides.begin();
      if (stride % strides[axis] != 0) return axis;
      along[i] = static_cast<int64_t>(axis);
      steps[i] = stride / strides[axis];
      (stride < 0 ? lowest : highest)[axis] += steps[i] * (layout.shape[i] - 1);
      if (lowest[axis] < 0 || highest[axis] >= sizes[axis]) return std::max<size_t>(axis, 1) - 1;
    }
    return std::nullopt;
  }
};

/// Whether the layout only reshapes, transposes and broadcasts the array.
bool takes_all(const Shape& whole, const Layout& layout, const std::vector<int>& order) {
  Layout sorted;
  for (const int axis : order) {
    sorted.shape.push_back(layout.strides[axis] == 0 ? 1 : layout.shape[axis]);
    sorted.strides.push_back(layout.strides[axis]);
  }
  return sorted.is_contiguous() && element_count(sorted.shape) == element_count(whole) && element_count(whole) > 0;
}

}  // namespace

std::function<ops::Window(const Traced&)> Binder<ops::Window>::bind(Call& call, const WindowOf& part) {
  const std::vector<int> order = part.layout.order();
  const bool is_whole = takes_all(part.whole, part.layout, order);
  const Steps placed(part.whole, part.layout);
  call.add_attribute(order);
  call.add_attribute(is_whole);
  call.add_attribute(placed.joined);
  call.add_attribute(placed.along);

  const auto shape = Binder<sym::Shape>::bind(call, part.layout.shape);
  const auto steps = Binder<sym::Shape>::bind(call, placed.steps);
  // Along an axis that is taken whole, the start is no symbol, so that kernels see the axis as it is.
  std::vector<std::optional<size_t>> starts;
  for (size_t axis = 0; axis < placed.sizes.size(); ++axis) {
    int64_t taken = 1;
    for (size_t i = 0; i < placed.along.size(); ++i)
      taken *= std::cmp_equal(placed.along[i], axis) ? part.layout.shape[i] : 1;
    const bool is_zero = placed.start[axis] == 0 && taken == placed.sizes[axis];
    call.add_attribute(is_zero);
    starts.push_back(is_zero ? std::nullopt
                             : std::optional(call.add_extent({Extent::Kind::offset, placed.start[axis]})));
  }
  return [=, joined = placed.joined, along = placed.along](const Traced& traced) {
    ops::Window window{joined, {}, shape(traced), along, steps(traced), order, is_whole};
    for (const auto& start : starts) window.start.push_back(start ? traced.extents[*start] : 0);
    return window;
  };
}

NodePointer window_node(const NodePointer& whole, const Layout& layout) {
  const runtime::Array& array = whole->array;
  if (layout.shape == array.shape && layout.is_contiguous()) return whole;
  Call call("view", true);
  auto node = std::make_shared<Node>(Node::Kind::operation, runtime::Array{array.dtype, layout.shape, array.context});
  node->operation =
      call.operation([window = Binder<ops::Window>::bind(call, {array.shape, layout})](const Traced& traced) {
        return as_results(ops::read(traced.value(0), window(traced)));
      });
  node->inputs = {whole};
  node->is_view = true;
  node->is_urgent = whole->is_urgent;
  node->backlog = whole->backlog;
  ++node->backlog.operations;
  return node;
}

bool is_addressable(const Variable& view) {
  return view.layout.is_contiguous() &&
         view.layout.offset * bit_width(view.dtype) % (8 * device::buffer_alignment) == 0;
}

}  // namespace treadle::lazy
