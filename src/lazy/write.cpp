#include "lazy/write.h"

#include <algorithm>

#include "base/error.h"
#include "device/overlap.h"
#include "lazy/evaluate.h"
#include "lazy/expression.h"
#include "lazy/trace.h"
#include "lazy/window.h"
#include "ops/views.h"
#include "runtime/context.h"

namespace treadle::lazy {
namespace {

using ops::Parts;

bool is_plain(const Update& update) { return !update.scale && !update.mask; }

bool covers(const Layout& layout, const Variable& root) {
  return layout.is_contiguous() && element_count(layout.shape) == element_count(root.layout.shape);
}

/// `value`, broadcast to `shape`, as an array of the shape `whole`.
Tensor spread(const Tensor& value, const Shape& shape, const Shape& whole) {
  const auto tracer = +[](const graph::Value& x, const sym::Shape& from, const sym::Shape& to) {
    return ops::reshape(ops::broadcast_to(x, from), to);
  };
  return defer(by_parts("assign"), tracer, value, shape, whole);
}

void rebind(const Tensor& target, const std::shared_ptr<Variable>& root, const Update& update) {
  const Layout layout = layout_of(target);
  const Shape& whole = root->layout.shape;
  Tensor value =
      is_plain(update) ? update.value : defer("assign", ops::updated, target, update.value, update.scale, update.mask);
  if (!covers(layout, *root)) {
    value = defer(by_parts("assign"), ops::replace, Tensor(root), WindowOf{whole, layout}, value);
  } else if (value.shape() != whole || layout.shape != whole) {
    value = spread(value, layout.shape, whole);
  }
  const Tensor result = snapshot(value);
  const NodePointer& node = current_node(result.variable());
  settle(node);
  current_node(root) = node;
  ++root->version;
}

/// `x`, or a stored copy if computing it would read `memory`.
Tensor apart_from(const Tensor& x, const runtime::Buffer& memory) {
  bool is_urgent = false;
  const NodePointer node = read(x, is_urgent);
  const auto is_there = [&](const Expression::Entry& entry) {
    return entry.node->is_stored() && device::overlap(entry.node->array.buffer.view, memory.view);
  };
  if (std::ranges::none_of(Expression({&node, 1}).entries(), is_there)) return x;
  const Tensor copy = node->is_stored() ? spread(x, x.shape(), x.shape()) : snapshot(x);
  evaluate(copy.variable()->node, Keep::all);
  return copy;
}

void write_in_place(const Tensor& target, const std::shared_ptr<Variable>& root, Update update) {
  const Routine routine;
  evaluate(root->node);
  const auto separate = [&](Tensor& x) { x = apart_from(x, root->node->array.buffer); };
  separate(update.value);
  if (update.scale) separate(*update.scale);
  if (update.mask) separate(*update.mask);

  const Layout layout = layout_of(target);
  const Shape& whole = root->layout.shape;
  // Whatever computes a whole array can store it there itself.
  const Tensor written =
      is_plain(update) && covers(layout, *root)
          ? spread(update.value, layout.shape, whole)
          : defer("assign", ops::overwrite, whole, WindowOf{whole, layout}, update.value, update.scale, update.mask);
  own(root);
  evaluate_into(written.variable()->node, root->node->array.buffer);
  ++root->version;
}

}  // namespace

void write(const Tensor& target, const Update& update) {
  const std::shared_ptr<Variable>& root = target.variable()->base ? target.variable()->base : target.variable();
  require(root->context != nullptr, "a host tensor cannot be assigned to; move it to a device first");
  require_type(*root->context, target.dtype());
  const Layout layout = layout_of(target);
  require(layout.is_nested(), "a view that repeats elements, such as a broadcast, cannot be assigned to");
  const Variable& source = *update.value.variable();
  if (source.context != root->context) fail_apart("assign", *root->context, *source.context);
  const bool is_itself = &update.value.variable()->root() == root.get() && layout_of(update.value) == layout;
  if (target.size() == 0 || (is_plain(update) && is_itself)) return;

  const auto held = root->context->lock();
  current_node(root);
  const bool is_small_part = 2 * target.size() < element_count(root->layout.shape);
  if (Trace::current() == nullptr && (root->is_shared || is_small_part)) return write_in_place(target, root, update);
  rebind(target, root, update);
}

}  // namespace treadle::lazy
