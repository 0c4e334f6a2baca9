#include "lazy/trace.h"

#include <atomic>
#include <utility>

namespace treadle::lazy {
namespace {

thread_local Trace* current_trace = nullptr;
std::atomic<uint64_t> trace_count;

}  // namespace

Trace::Trace() : serial_(++trace_count), outer_(std::exchange(current_trace, this)) {}
Trace::~Trace() { current_trace = outer_; }

Trace::Pause::Pause() : paused_(std::exchange(current_trace, nullptr)) {}
Trace::Pause::~Pause() { current_trace = paused_; }

Trace* Trace::current() { return current_trace; }
uint64_t Trace::current_serial() { return current_trace != nullptr ? current_trace->serial_ : 0; }

NodePointer Trace::placeholder(DType dtype, const Shape& shape, std::shared_ptr<runtime::Context> context) {
  return std::make_shared<Node>(Node::Kind::placeholder, runtime::Array{dtype, shape, std::move(context)});
}

NodePointer& Trace::node_of(const std::shared_ptr<Variable>& root) {
  if (root->trace == serial_) return root->node;
  NodePointer& node = nodes_[root.get()];
  if (!node) {
    node = placeholder(root->dtype, root->layout.shape, root->context);
    captured_.push_back({root, node});
  }
  return node;
}

std::optional<DType>& autocast_type() {
  thread_local std::optional<DType> dtype;
  return dtype;
}

}  // namespace treadle::lazy
