#include "lazy/variable.h"

#include "base/error.h"
#include "lazy/defer.h"
#include "lazy/evaluate.h"
#include "lazy/trace.h"
#include "lazy/window.h"
#include "ops/complex_arithmetic.h"
#include "runtime/context.h"

namespace treadle::lazy {
namespace {

const std::shared_ptr<Variable>& root_of(const Tensor& x) {
  return x.variable()->base ? x.variable()->base : x.variable();
}

void share_root(const std::shared_ptr<Variable>& root) {
  own(root);
  root->is_shared = true;
}

}  // namespace

Tensor bind(NodePointer node) {
  const runtime::Array& array = node->array;
  // A replay writes what was made during its recording.
  const bool is_recorded = array.context && array.context->is_capturing() && (node->is_stored() || node->is_urgent);
  return Tensor(std::make_shared<Variable>(Variable{.dtype = array.dtype,
                                                    .layout = {array.shape},
                                                    .context = array.context,
                                                    .node = std::move(node),
                                                    .trace = Trace::current_serial(),
                                                    .is_shared = is_recorded}));
}

Tensor shared_tensor(runtime::Array array) {
  Tensor tensor(std::move(array));
  tensor.variable()->is_shared = true;
  return tensor;
}

Tensor literal(const Scalar& real, const std::optional<Scalar>& imaginary, const Device& device) {
  const DType dtype = imaginary ? ops::complex_type(real.dtype) : real.dtype;
  require_type(*device.context(), dtype);
  auto node = std::make_shared<Node>(Node::Kind::literal, runtime::Array{dtype, {}, device.context()});
  node->literal = {real, imaginary.value_or(real)};
  node->is_view = true;
  return bind(std::move(node));
}

Layout layout_of(const Tensor& x) { return x.variable()->base ? x.variable()->layout : Layout::dense(x.shape()); }

Tensor view(const Tensor& x, Layout layout) {
  if (!x.variable()->context) return view(x.to(Device()), std::move(layout));
  require_type(*x.variable()->context, x.dtype());
  if (runtime::checked_bytes(x.dtype(), layout.shape) == 0) layout = Layout::dense(layout.shape);
  return Tensor(std::make_shared<Variable>(Variable{x.dtype(), std::move(layout), x.variable()->context, root_of(x)}));
}

Tensor snapshot(const Tensor& x) {
  if (const auto& context = x.variable()->context) {
    const auto held = context->lock();
    bool is_urgent = false;
    NodePointer node = read(x, is_urgent);
    if (!is_urgent && !context->is_capturing()) return Routine().finish(bind(std::move(node)));
  }
  return defer("copy", +[](const ops::Parts& value) { return value; }, x);
}

void prepare_for_writing(const Tensor& x) {
  const Variable& variable = *x.variable();
  if (!variable.context) return;
  const auto held = variable.context->lock();
  require(!variable.base || is_addressable(variable),
          "a view can be written to directly only if it is contiguous and starts on a multiple of {} bytes; use a copy",
          device::buffer_alignment);
  if (variable.base) x.variable()->node = nullptr;
  own(root_of(x));
  ++root_of(x)->version;
}

void share(const Tensor& x) {
  if (!x.variable()->context) return;
  const auto held = x.variable()->context->lock();
  share_root(root_of(x));
}

NodePointer& current_node(const std::shared_ptr<Variable>& root) {
  if (Trace* const trace = Trace::current()) return trace->node_of(root);
  // A replay reads the memory that was read during its recording.
  if (root->context->is_capturing() && root->node->kind != Node::Kind::literal && !root->is_shared) share_root(root);
  return root->node;
}

NodePointer read(const Tensor& x, bool& is_urgent) {
  const NodePointer& whole = current_node(root_of(x));
  is_urgent |= root_of(x)->is_shared && Trace::current() == nullptr;
  return x.variable()->base ? window_node(whole, x.variable()->layout) : whole;
}

void own(const std::shared_ptr<Variable>& root) {
  require(Trace::current() == nullptr, "the memory of a tensor cannot be reached while a function is being traced");
  evaluate(root->node);
  const runtime::Array& array = root->node->array;
  if (root->is_shared || (root->node.use_count() == 1 && array.buffer.lease.use_count() <= 1)) return;
  runtime::Array copy{array.dtype, array.shape, array.context, array.context->memory().allocate(root->node->bytes())};
  const device::Command command = device::Copy{array.buffer.view.slice(0, root->node->bytes()), copy.buffer.view};
  // Straight to the stream: a replay must not repeat this.
  if (copy.buffer.view.bytes > 0) array.context->stream().submit({&command, 1});
  root->node = stored_node(std::move(copy));
  ++root->version;
}

}  // namespace treadle::lazy
