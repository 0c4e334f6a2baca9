#include <unordered_map>

#include "graph/function.h"
#include "lazy/defer.h"
#include "lazy/program.h"
#include "lazy/trace.h"
#include "ops/complex_arithmetic.h"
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

/// The memory of `x` if nothing else can see it change, and otherwise a copy.
runtime::Buffer memory_to_overwrite(const Tensor& x, bool is_given_once) {
  const Variable& variable = *x.variable();
  const runtime::Buffer& own = x.array().buffer;
  runtime::Context& context = *variable.context;
  if (is_given_once && !variable.base && !variable.is_shared && variable.node.use_count() == 1 &&
      own.lease.use_count() == 1 && !context.is_capturing()) {
    return own;
  }
  const auto bytes = static_cast<int64_t>(x.bytes());
  const std::vector buffers{context.memory().allocate(bytes), own};
  const device::Command command = device::Copy{own.view.slice(0, bytes), buffers[0].view};
  if (bytes > 0) context.submit({&command, 1}, buffers);
  return buffers[0];
}

}  // namespace

/// One trace of a function, for arguments of certain types and shapes.
class TracedFunction {
 public:
  TracedFunction(const CompiledFunction::Body& body, const std::vector<Tensor>& arguments, const Device& device)
      : recorded_(record("compile", body, arguments, device, Program::Literals::constants)) {
    const Program& program = *recorded_.program;
    if (program.output_types().empty()) return;
    std::vector<graph::Parameter> parameters;
    for (const Program::Type& input : program.input_types()) {
      const Shape shape = stored_shape(input.dtype, input.shape);
      parameters.push_back({"", ops::real_type(input.dtype), {{shape.begin(), shape.end()}}});
    }
    graph::Options options;
    for (const size_t input : program.assigned())
      options.replaced.emplace(program.returned() + options.replaced.size(), input);
    function_.emplace(
        *recorded_.device, std::move(parameters), [this](auto values) { return build_graph(values); }, options);
    spares_.resize(program.output_types().size());
  }

  std::vector<Tensor> run(std::vector<Tensor> inputs) {
    if (!function_) return {};
    inputs.insert(inputs.end(), recorded_.others.begin(), recorded_.others.end());
    const auto held = function_->device().context()->lock();
    eval(inputs);
    std::vector<Tensor> outputs = run_on_storage(inputs);
    const Program& program = *recorded_.program;
    for (size_t i = 0; i < program.assigned().size(); ++i) {
      const Variable& variable = *inputs[program.assigned()[i]].variable();
      const bool is_rebound = !variable.base && !variable.is_shared;
      spares_[program.returned() + i] = is_rebound ? variable.node->array.buffer : runtime::Buffer();
    }
    for (const size_t output : in_place_) spares_[output] = {};
    return program.apply_assignments(inputs, std::move(outputs));
  }

 private:
  std::vector<graph::Value> build_graph(std::span<const graph::Value> arguments) const {
    std::vector<ops::Parts> inputs;
    for (const graph::Value& argument : arguments) {
      const bool has_parts = is_complex(recorded_.program->input_types()[inputs.size()].dtype);
      inputs.push_back(has_parts ? ops::deinterleave(argument) : ops::Parts{argument});
    }
    std::vector<graph::Value> outputs;
    for (const ops::Parts& output : recorded_.program->trace(inputs)) outputs.push_back(to_storage(output));
    return outputs;
  }

  std::vector<Tensor> run_on_storage(std::vector<Tensor> inputs) {
    for (Tensor& input : inputs) {
      const DType dtype = input.dtype();
      if (is_complex(dtype)) input = reinterpreted(input, ops::real_type(dtype), stored_shape(dtype, input.shape()));
    }
    for (runtime::Buffer& spare : spares_) {
      if (spare.lease.use_count() != 1) spare = {};
    }
    const auto sized = function_->plan_for_arguments(inputs);
    in_place_ = sized->plan->in_place;
    std::vector<runtime::Buffer> places = spares_;
    std::unordered_map<const Variable*, int> names;
    for (const Tensor& input : inputs) ++names[&input.variable()->root()];
    for (const size_t output : in_place_) {
      const Tensor& old = inputs[recorded_.program->assigned()[output - recorded_.program->returned()]];
      places[output] = memory_to_overwrite(old, names[old.variable().get()] == 1);
    }
    std::vector<Tensor> results = function_->run(sized, inputs, places);
    for (size_t i = 0; i < results.size(); ++i) {
      const Program::Type& type = recorded_.program->output_types()[i];
      if (is_complex(type.dtype)) results[i] = reinterpreted(results[i], type.dtype, type.shape);
    }
    return results;
  }

  Recorded recorded_;
  std::optional<graph::Function> function_;
  /// By output: where an assigned tensor was before the last call. It goes there again, so that a loop alternates
  /// between two sets of addresses, and is replayed.
  std::vector<runtime::Buffer> spares_;
  std::vector<size_t> in_place_;  ///< The outputs that need none.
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
  signature.add(static_cast<uint64_t>(lazy::autocast_type().value_or(DType::f32)));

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
