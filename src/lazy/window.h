#pragma once

#include "lazy/defer.h"
#include "ops/window.h"

// Views are strides, as in NumPy, so that a view of a view costs no more than one. The graph fuses better by axes.
namespace treadle::lazy {

/// The elements of `layout`, in an array of the shape `whole`.
struct WindowOf {
  const Shape& whole;
  const Layout& layout;
};

template <>
struct Binder<ops::Window> {
  static std::function<ops::Window(const Traced&)> bind(Call& call, const WindowOf& part);
};

/// The node for the elements of `whole` that `layout` picks.
NodePointer window_node(const NodePointer& whole, const Layout& layout);

/// Whether a view's elements are a piece of its base's memory that a kernel can be given.
bool is_addressable(const Variable& view);

}  // namespace treadle::lazy
