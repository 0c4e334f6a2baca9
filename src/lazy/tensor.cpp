#include "treadle/tensor.h"

#include <algorithm>

#include "base/error.h"
#include "lazy/evaluate.h"
#include "lazy/trace.h"
#include "lazy/window.h"
#include "runtime/streams.h"

namespace treadle {
namespace {

/// A stored node with the elements of a view.
lazy::NodePointer row_major_copy(const Tensor& x) {
  const lazy::Variable& view = *x.variable();
  if (!lazy::is_addressable(view)) {
    const Tensor copy = lazy::snapshot(x);
    evaluate(copy.variable()->node);
    return copy.variable()->node;
  }
  const lazy::NodePointer& whole = current_node(view.base);
  evaluate(whole);
  const runtime::Buffer& memory = whole->array.buffer;
  const int64_t start = byte_size(view.dtype, view.layout.offset);
  return lazy::stored_node({view.dtype, x.shape(), view.context, {memory.view.slice(start, x.bytes()), memory.lease}});
}

}  // namespace

Tensor::Tensor(runtime::Array array) : Tensor(lazy::bind(lazy::stored_node(std::move(array)))) {}

Tensor Tensor::from_bytes(DType dtype, Shape shape, const void* data, size_t bytes) {
  const auto needed = static_cast<size_t>(runtime::checked_bytes(dtype, shape));
  require(bytes == needed, "a {} tensor of shape {} takes {} bytes, got {}", dtype, shape, needed, bytes);
  const auto* first = static_cast<const char*>(data);
  return Tensor({.dtype = dtype, .shape = std::move(shape), .host = SharedBytes::adopt({first, first + bytes})});
}

Tensor Tensor::borrow(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner) {
  const std::string_view bytes(static_cast<const char*>(data), runtime::checked_bytes(dtype, shape));
  return Tensor({.dtype = dtype, .shape = std::move(shape), .host = {bytes, std::move(owner)}});
}

Tensor Tensor::empty(DType dtype, Shape shape, const Device& device) {
  runtime::Buffer buffer = device.context()->memory().allocate(runtime::checked_bytes(dtype, shape));
  return Tensor({dtype, std::move(shape), device.context(), std::move(buffer)});
}

DType Tensor::dtype() const { return variable_->dtype; }
const Shape& Tensor::shape() const { return variable_->layout.shape; }
int64_t Tensor::size() const { return lazy::element_count(shape()); }
int64_t Tensor::bytes() const { return byte_size(dtype(), size()); }

std::optional<Device> Tensor::device() const {
  return variable_->context ? std::optional(Device(variable_->context)) : std::nullopt;
}

const runtime::Array& Tensor::array() const {
  lazy::Variable& variable = *variable_;
  if (!variable.context) return variable.node->array;
  const auto held = variable.context->lock();
  if (!variable.base) {
    const lazy::NodePointer& node = current_node(variable_);
    evaluate(node);
    if (variable.context->is_capturing()) lazy::share(*this);
    return node->array;
  }
  // A copy of shared memory may be out of date.
  const bool may_change = variable.base->is_shared ? !lazy::is_addressable(variable) : variable.context->is_capturing();
  if (!variable.node || variable.version != variable.base->version || may_change || lazy::Trace::current() != nullptr) {
    variable.node = row_major_copy(*this);
    variable.version = variable.base->version;
  }
  return variable.node->array;
}

Tensor Tensor::to(const Device& device) const {
  const std::shared_ptr<runtime::Context>& home = variable_->context;
  if (home == device.context()) return *this;
  if (!home || &home->device() != &device.context()->device())
    return Tensor({dtype(), shape(), device.context(), device.context()->upload(to_host().data(), bytes())});
  if (variable_->base) return lazy::view(Tensor(variable_->base).to(device), variable_->layout);
  lazy::share(*this);
  return lazy::shared_tensor({dtype(), shape(), device.context(), lend(array().buffer, home, device.context())});
}

Tensor Tensor::to_host() const {
  if (!variable_->context) return *this;
  const std::shared_ptr<char[]> copy(new char[bytes()]);
  copy_to(copy.get());
  return borrow(dtype(), shape(), copy.get(), copy);
}

void Tensor::copy_to(void* destination) const {
  if (!variable_->context) return void(std::ranges::copy(array().host.view, static_cast<char*>(destination)));
  auto held = variable_->context->lock();
  require(!variable_->context->is_capturing(), "a tensor cannot be read while work is being recorded");
  const runtime::Buffer memory = array().buffer;
  held.unlock();
  variable_->context->download(memory.view.slice(0, bytes()), destination);
}

const void* Tensor::data() const {
  if (!variable_->context) return array().host.view.data();
  lazy::share(*this);
  const device::BufferView& view = variable_->root().node->array.buffer.view;
  const auto* start = static_cast<const char*>(view.allocation->address());
  return start != nullptr ? start + view.offset + byte_size(dtype(), variable_->layout.offset) : nullptr;
}

void Tensor::require_dtype(DType expected) const {
  require(dtype() == expected, "the tensor holds {}, not {}", dtype(), expected);
}

}  // namespace treadle
