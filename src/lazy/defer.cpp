#include "lazy/defer.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "graph/primitives/leaves.h"
#include "lazy/evaluate.h"
#include "lazy/trace.h"
#include "ops/complex_arithmetic.h"
#include "runtime/context.h"

namespace treadle::lazy {
namespace {

thread_local bool is_in_routine = false;

/// What running an operation on stand-ins shows.
struct Inferred {
  std::vector<std::pair<DType, Shape>> types;
  bool is_view = true;
  bool is_heavy = false;
};

Inferred run_on_stand_ins(const Operation& operation, std::span<const NodePointer> inputs) {
  sym::Hints none;
  const graph::HintScope scope(none);
  std::vector<ops::Parts> tensors;
  std::vector<sym::Expr> extents;
  for (const NodePointer& input : inputs) {
    const Shape& shape = input->array.shape;
    tensors.push_back(from_storage(tensors.size(), input->array.dtype, {shape.begin(), shape.end()}));
  }
  for (const Extent extent : operation.extents) extents.emplace_back(extent.value);

  Inferred inferred;
  std::vector<graph::Value> values;
  for (const ops::Parts& result : operation.trace(std::move(tensors), std::move(extents))) {
    const DType dtype = result.imaginary ? ops::complex_type(result.real.dtype()) : result.real.dtype();
    inferred.types.emplace_back(dtype, sym::evaluate(result.real.shape(), {}));
    runtime::checked_bytes(dtype, inferred.types.back().second);
    values.push_back(result.real);
    if (result.imaginary) values.push_back(result.imaginary);
  }
  for (const graph::Node* node : topological_order(values)) {
    if (node->as<graph::Argument>() != nullptr) continue;
    inferred.is_view &= node->as<graph::View>() != nullptr;
    inferred.is_heavy |= node->as<graph::Pointwise>() == nullptr;
  }
  return inferred;
}

/// Valid until the thread's next call.
const Inferred& infer(const Operation& operation, std::span<const NodePointer> inputs) {
  Digest key = operation.structure;
  for (const Extent extent : operation.extents) key.add(extent.value);
  for (const NodePointer& input : inputs) {
    key.add(input->array.shape.size() << 8 | static_cast<size_t>(input->array.dtype));
    for (const int64_t size : input->array.shape) key.add(size);
  }
  thread_local std::unordered_map<Digest, Inferred> known;
  if (const auto found = known.find(key); found != known.end()) return found->second;
  constexpr size_t most_remembered = 4096;
  if (known.size() == most_remembered) known.clear();
  return known[key] = run_on_stand_ins(operation, inputs);
}

void add_backlog(Node& node, const Node& input) {
  constexpr int64_t ceiling = INT64_MAX / 2;
  node.backlog.operations = std::min(node.backlog.operations + input.backlog.operations, ceiling);
  node.backlog.bytes = std::min(node.backlog.bytes + input.backlog.bytes, ceiling);
  node.backlog.largest_bytes = std::max(node.backlog.largest_bytes, input.backlog.largest_bytes);
  node.is_urgent |= input.is_urgent;
}

/// The nodes for the results of `node`: itself, if there is only one.
std::vector<NodePointer> result_nodes(const NodePointer& node, const Inferred& inferred) {
  std::vector<NodePointer> results;
  for (const auto& [dtype, shape] : inferred.types) {
    require_type(*node->array.context, dtype);
    if (inferred.types.size() == 1) {
      node->array.dtype = dtype;
      node->array.shape = shape;
      return {node};
    }
    auto result = std::make_shared<Node>(Node::Kind::result, runtime::Array{dtype, shape, node->array.context});
    result->inputs = {node};
    result->result_position = results.size();
    add_backlog(*result, *node);
    node->results.push_back(results.emplace_back(std::move(result)));
  }
  return results;
}

}  // namespace

void require_type(const runtime::Context& context, DType dtype) {
  if ((dtype == DType::f64 || dtype == DType::c128) && !context.capabilities().float64) {
    fail<Unsupported>("{} has no {}; cast to {} first", context.device().description().name, dtype,
                      dtype == DType::f64 ? DType::f32 : DType::c64);
  }
  require<Unsupported>(dtype <= DType::c128, "arrays of {} can be stored and given to models, but not computed with",
                       dtype);
}

Call::Call(std::string_view name, bool by_parts, const Device* device) : operation_{name, by_parts} {
  add_attribute(by_parts);
  if (device != nullptr) context_ = device->context();
}

size_t Call::add_tensor(const Tensor& tensor) {
  if (const auto& context = tensor.variable()->context; context && context != context_) {
    if (context_) fail_apart(operation_.name, *context_, *context);
    context_ = context;
  }
  tensors_.push_back(&tensor);
  return tensors_.size() - 1;
}

size_t Call::add_extent(Extent extent) {
  operation_.extents.push_back(extent);
  add_attribute(extent.kind);
  return operation_.extents.size() - 1;
}

Operation Call::operation(decltype(Operation::body) body) {
  operation_.body = std::move(body);
  return std::move(operation_);
}

std::vector<Tensor> Call::results(decltype(Operation::body) body) {
  if (!context_) context_ = Device().context();
  const auto held = context_->lock();
  const auto node = std::make_shared<Node>(Node::Kind::operation, runtime::Array{.context = context_});
  node->operation = operation(std::move(body));
  node->backlog.operations = 1;
  node->is_urgent = context_->is_capturing() && Trace::current() == nullptr;
  const std::vector<NodePointer> nodes = with_context(node->operation.name, [&] {
    for (const Tensor* tensor : tensors_) {
      require_type(*context_, tensor->dtype());
      const bool is_here = tensor->variable()->context != nullptr;
      node->inputs.push_back(read(is_here ? *tensor : tensor->to(Device(context_)), node->is_urgent));
      add_backlog(*node, *node->inputs.back());
    }
    const Inferred& inferred = infer(node->operation, node->inputs);
    node->is_view = inferred.is_view;
    node->is_heavy = inferred.is_heavy;
    return result_nodes(node, inferred);
  });

  if (!is_in_routine) settle(nodes[0]);
  std::vector<Tensor> tensors;
  for (const NodePointer& result : nodes) tensors.push_back(lazy::bind(result));
  return tensors;
}

void fail_apart(std::string_view name, const runtime::Context& one, const runtime::Context& other) {
  const auto name_of = [](const runtime::Context& context) { return context.device().description().name; };
  if (&one.device() == &other.device())
    fail("{}: the tensors are on different streams of {}; move one with `to`", name, name_of(one));
  fail("{}: the tensors are on different devices, {} and {}; move one with `to`", name, name_of(one), name_of(other));
}

std::vector<ops::Parts> as_results(const graph::Value& value) { return {{value}}; }
std::vector<ops::Parts> as_results(const ops::Parts& value) { return {value}; }
std::vector<ops::Parts> as_results(const std::vector<graph::Value>& values) {
  std::vector<ops::Parts> results;
  for (const graph::Value& value : values) results.push_back({value});
  return results;
}

Routine::Routine() : is_nested_(std::exchange(is_in_routine, true)) {}
Routine::~Routine() { is_in_routine = is_nested_; }

Tensor Routine::finish(Tensor result) const {
  const Variable& root = result.variable()->root();
  if (is_nested_ || !root.context) return result;
  const auto held = root.context->lock();
  settle(root.node);
  return result;
}

}  // namespace treadle::lazy
