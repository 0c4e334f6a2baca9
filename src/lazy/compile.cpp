#include <algorithm>

#include "base/error.h"
#include "graph/function.h"
#include "lazy/defer.h"
#include "lazy/expression.h"
#include "lazy/trace.h"
#include "lazy/write.h"
#include "ops/complex_arithmetic.h"
#include "ops/create.h"
#include "treadle/array/evaluation.h"

namespace treadle {
namespace lazy {
namespace {

/// The memory of `x` under another type and shape.
Tensor reinterpreted(const Tensor& x, DType dtype, Shape shape) {
  const runtime::Array& array = x.array();
  return Tensor({dtype, std::move(shape), array.context, array.buffer});
}

Shape stored_shape(DType dtype, Shape shape) {
  if (is_complex(dtype)) shape.push_back(2);
  return shape;
}

}  // namespace

/// One trace of a function, for arguments of certain types and shapes.
class TracedFunction {
 public:
  TracedFunction(const CompiledFunction::Body& body, const std::vector<Tensor>& arguments, const Device& device) {
    record(body, arguments, device);
    if (outputs_.empty()) return;
    const std::shared_ptr<runtime::Context> context = outputs_[0]->array.context;
    for (const auto* nodes : {&inputs_, &outputs_}) {
      for (const NodePointer& node : *nodes) {
        if (node->array.context != context) fail_apart("compile", *context, *node->array.context);
      }
    }
    const auto held = context->lock();
    const Expression expression(outputs_);
    for (const Expression::Entry& entry : expression.entries()) {
      if (!entry.node->is_stored()) continue;
      inputs_.push_back(entry.node);
      others_.push_back(lazy::bind(entry.node));
    }
    std::vector<graph::Parameter> parameters;
    for (const NodePointer& input : inputs_) {
      const Shape shape = stored_shape(input->array.dtype, input->array.shape);
      parameters.push_back({"", ops::real_type(input->array.dtype), {{shape.begin(), shape.end()}}});
    }
    function_.emplace(Device(context), std::move(parameters), [this](auto values) { return build_graph(values); });
  }

  std::vector<Tensor> run(std::vector<Tensor> inputs) {
    if (!function_) return {};
    inputs.insert(inputs.end(), others_.begin(), others_.end());
    const auto held = function_->device().context()->lock();
    eval(inputs);
    std::vector<Tensor> results = run_on_storage(inputs);
    const size_t returned = results.size() - assigned_.size();
    for (size_t i = 0; i < assigned_.size(); ++i) write(inputs[assigned_[i]], {results[returned + i]});
    results.erase(results.begin() + static_cast<int64_t>(returned), results.end());
    return results;
  }

 private:
  void record(const CompiledFunction::Body& body, const std::vector<Tensor>& arguments, const Device& device) {
    Trace trace;
    std::vector<Tensor> stand_ins;
    for (const Tensor& argument : arguments) {
      inputs_.push_back(Trace::placeholder(argument.dtype(), argument.shape(), device.context()));
      stand_ins.push_back(lazy::bind(inputs_.back()));
    }
    for (const Tensor& result : body(stand_ins)) outputs_.push_back(snapshot(result).variable()->node);
    for (const Trace::Input& captured : trace.captured()) {
      inputs_.push_back(captured.placeholder);
      others_.emplace_back(captured.variable);
    }
    stand_ins.insert(stand_ins.end(), others_.begin(), others_.end());
    for (size_t i = 0; i < stand_ins.size(); ++i) {
      const NodePointer& node = trace.node_of(stand_ins[i].variable());
      if (node == inputs_[i]) continue;
      assigned_.push_back(i);
      outputs_.push_back(node);
    }
  }

  std::vector<graph::Value> build_graph(std::span<const graph::Value> arguments) const {
    std::unordered_map<const Node*, graph::Value> values;
    for (size_t i = 0; i < inputs_.size(); ++i) values[inputs_[i].get()] = arguments[i];
    const auto leaf = [&](const Node& node) {
      const bool has_parts = is_complex(node.array.dtype);
      if (node.kind == Node::Kind::literal)
        return ops::Parts{ops::scalar(node.literal[0]), has_parts ? ops::scalar(node.literal[1]) : graph::Value()};
      const auto found = values.find(&node);
      require(found != values.end(), "compile: the function uses a tensor from the trace of another");
      return has_parts ? ops::deinterleave(found->second) : ops::Parts{found->second};
    };
    const Expression expression(outputs_);
    std::vector<size_t> positions;
    for (const NodePointer& output : outputs_) positions.push_back(output->position);
    return expression.trace(positions, leaf, [](Extent extent) { return sym::Expr(extent.value); });
  }

  std::vector<Tensor> run_on_storage(std::vector<Tensor> inputs) {
    for (Tensor& input : inputs) {
      const DType dtype = input.dtype();
      if (is_complex(dtype)) input = reinterpreted(input, ops::real_type(dtype), stored_shape(dtype, input.shape()));
    }
    std::vector<Tensor> results = function_->run(inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      const runtime::Array& type = outputs_[i]->array;
      if (is_complex(type.dtype)) results[i] = reinterpreted(results[i], type.dtype, type.shape);
    }
    return results;
  }

  std::vector<NodePointer> inputs_;   ///< For the arguments, and then for `others_`.
  std::vector<Tensor> others_;        ///< What the function captured, and then what it made from host data.
  std::vector<NodePointer> outputs_;  ///< The results, and then the new values of the inputs in `assigned_`.
  std::vector<size_t> assigned_;
  std::optional<graph::Function> function_;
};

}  // namespace lazy

struct CompiledFunction::State {
  static constexpr size_t most_traces = 64;

  Body body;
  std::mutex mutex;
  std::unordered_map<Digest, std::shared_ptr<lazy::TracedFunction>> traces;
};

CompiledFunction::CompiledFunction(Body body) : state_(std::make_shared<State>()) { state_->body = std::move(body); }

std::vector<Tensor> CompiledFunction::operator()(const std::vector<Tensor>& arguments) const {
  if (lazy::Trace::current() != nullptr) return state_->body(arguments);
  std::optional<Device> device;
  Digest signature;
  for (const Tensor& argument : arguments) {
    const std::optional<Device> home = argument.device();
    if (device && home && home != device) lazy::fail_apart("compile", *device->context(), *home->context());
    if (home) device = home;
    signature.add(static_cast<uint64_t>(argument.dtype())).add(argument.shape().size());
    for (const int64_t size : argument.shape()) signature.add(size);
  }
  if (!device) device.emplace(arguments.empty() ? "cpu" : "");
  signature.add(reinterpret_cast<uintptr_t>(device->context().get()));

  std::unique_lock lock(state_->mutex);
  const auto found = state_->traces.find(signature);
  std::shared_ptr<lazy::TracedFunction> traced = found != state_->traces.end() ? found->second : nullptr;
  lock.unlock();
  if (!traced) {
    traced = std::make_shared<lazy::TracedFunction>(state_->body, arguments, *device);
    const std::lock_guard again(state_->mutex);
    if (state_->traces.size() == State::most_traces) state_->traces.clear();
    state_->traces[signature] = traced;
  }
  std::vector<Tensor> inputs;
  for (const Tensor& argument : arguments) inputs.push_back(argument.to(*device));
  return traced->run(std::move(inputs));
}

}  // namespace treadle
