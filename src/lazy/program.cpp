#include "lazy/program.h"

#include <unordered_map>

#include "base/error.h"
#include "lazy/defer.h"
#include "lazy/expression.h"
#include "lazy/trace.h"
#include "lazy/write.h"
#include "ops/create.h"
#include "runtime/context.h"

namespace treadle::lazy {
namespace {

Operation constant_operation(const Node& literal) {
  return {.name = "number", .body = [parts = literal.literal, dtype = literal.array.dtype](const Traced&) {
            return as_results(
                ops::Parts{ops::scalar(parts[0]), is_complex(dtype) ? ops::scalar(parts[1]) : graph::Value()});
          }};
}

}  // namespace

void Program::flatten(std::vector<NodePointer>& inputs, const std::vector<NodePointer>& outputs, Literals literals) {
  const Expression expression(outputs);
  for (const auto& entry : expression.entries()) {
    if (entry.node->is_stored() || (entry.node->kind == Node::Kind::literal && literals == Literals::inputs))
      inputs.push_back(entry.node);
  }
  std::unordered_map<const Node*, size_t> numbers;
  for (const NodePointer& input : inputs) {
    numbers[input.get()] = input_types_.size();
    input_types_.push_back({input->array.dtype, input->array.shape});
  }
  size_t next = inputs.size();
  for (const auto& entry : expression.entries()) {
    const Node& node = *entry.node;
    if (numbers.contains(&node)) continue;
    require(node.kind != Node::Kind::placeholder, "the function uses a tensor from the trace of another");
    if (node.kind == Node::Kind::result) {
      numbers[&node] = numbers.at(node.inputs[0].get()) + node.result_position;
      continue;
    }
    Instruction instruction{node.kind == Node::Kind::literal ? constant_operation(node) : node.operation};
    structure_.add(instruction.operation.structure);
    for (const Extent extent : instruction.operation.extents) structure_.add(extent.value);
    for (const NodePointer& input : node.inputs)
      structure_.add(instruction.operands.emplace_back(numbers.at(input.get())));
    instructions_.push_back(std::move(instruction));
    numbers[&node] = next;
    next += std::max<size_t>(node.results.size(), 1);
  }
  for (const NodePointer& output : outputs) {
    structure_.add(outputs_.emplace_back(numbers.at(output.get())));
    output_types_.push_back({output->array.dtype, output->array.shape});
  }
}

std::vector<ops::Parts> Program::trace(std::span<const ops::Parts> inputs) const {
  std::vector<ops::Parts> values(inputs.begin(), inputs.end());
  for (const auto& [operation, operands] : instructions_) {
    std::vector<ops::Parts> tensors;
    std::vector<sym::Expr> extents;
    for (const size_t operand : operands) tensors.push_back(values[operand]);
    for (const Extent extent : operation.extents) extents.emplace_back(extent.value);
    const graph::Origin origin{std::string(operation.name)};
    for (ops::Parts& result : operation.trace(std::move(tensors), std::move(extents)))
      values.push_back(std::move(result));
  }
  std::vector<ops::Parts> results;
  for (const size_t output : outputs_) results.push_back(values[output]);
  return results;
}

std::vector<Tensor> Program::apply_assignments(const std::vector<Tensor>& inputs, std::vector<Tensor> outputs) const {
  const auto first = outputs.begin() + static_cast<int64_t>(returned());
  for (int64_t i = 0; i < std::ssize(assigned_); ++i) write(inputs[assigned_[i]], {first[i]});
  outputs.erase(first, first + std::ssize(assigned_));
  return outputs;
}

Recorded record(std::string_view name, Program::Body body, const std::vector<Tensor>& arguments,
                const std::optional<Device>& device, Program::Literals literals) {
  const auto program = std::make_shared<Program>();
  Recorded recorded{program};
  std::vector<NodePointer> inputs;
  std::vector<NodePointer> outputs;
  {
    Trace trace;
    std::vector<Tensor> stand_ins;
    for (const Tensor& argument : arguments) {
      const Device home = argument.device() ? *argument.device() : device.value();
      inputs.push_back(Trace::placeholder(argument.dtype(), argument.shape(), home.context()));
      stand_ins.push_back(lazy::bind(inputs.back()));
    }
    for (const Tensor& result : body(stand_ins)) outputs.push_back(snapshot(result).variable()->node);
    for (const Trace::Input& captured : trace.captured()) {
      inputs.push_back(captured.placeholder);
      stand_ins.push_back(recorded.others.emplace_back(captured.variable));
    }
    for (size_t i = 0; i < stand_ins.size(); ++i) {
      const NodePointer& node = trace.node_of(stand_ins[i].variable());
      if (node == inputs[i]) continue;
      program->assigned_.push_back(i);
      outputs.push_back(node);
    }
  }
  if (outputs.empty()) return recorded;

  const std::shared_ptr<runtime::Context> context = outputs[0]->array.context;
  for (const auto* nodes : {&inputs, &outputs}) {
    for (const NodePointer& node : *nodes) {
      if (node->array.context != context) fail_apart(name, *context, *node->array.context);
    }
  }
  const auto held = context->lock();
  const size_t given = inputs.size();
  with_context(name, [&] { program->flatten(inputs, outputs, literals); });
  for (const NodePointer& made : std::span(inputs).subspan(given)) recorded.others.push_back(lazy::bind(made));
  recorded.device.emplace(context);
  return recorded;
}

}  // namespace treadle::lazy
