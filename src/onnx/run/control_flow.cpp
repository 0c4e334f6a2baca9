// Operators with subgraphs, as jumps.

#include "onnx/run/control_flow.h"

#include <algorithm>

#include "base/error.h"
#include "ops/create.h"

namespace treadle::onnx {
namespace {

using Kind = Instruction::Kind;

Slots operator+(Slots a, const Slots& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Slots part(const Slots& slots, size_t first, size_t end) { return {slots.begin() + first, slots.begin() + end}; }

Slots add_if(ProgramBuilder& builder, const Node& node, const Slots& inputs, const Scope& scope) {
  require<FileError>(inputs.size() == 1, "it takes one input, got {}", inputs.size());
  Slots outputs = builder.new_slots(node.outputs.size());
  const auto add_branch = [&](std::string_view name) {
    const Graph& branch = subgraph(node, name);
    require_arity(branch, 0, outputs.size());
    builder.add(Kind::move, builder.add_subgraph(branch, {}, scope), outputs);
  };
  const size_t test = builder.position();
  builder.add(Kind::jump_unless, inputs);
  add_branch("then_branch");
  const size_t skip = builder.position();
  builder.add(Kind::jump, {});
  builder.land(test);
  add_branch("else_branch");
  builder.land(skip);
  return outputs;
}

Slots add_loop(ProgramBuilder& builder, const Node& node, Slots inputs, const Scope& scope) {
  inputs.resize(std::max<size_t>(inputs.size(), 2), no_slot);
  const Graph& body = subgraph(node, "body");
  require_arity(body, inputs.size(), inputs.size() - 1);
  LoopForm form{inputs[0], true, part(inputs, 1, inputs.size()), std::span(body.outputs).subspan(inputs.size() - 1)};
  if (inputs[1] == no_slot) {
    form.state[0] = builder.add_constant(ops::scalar(DType::boolean, 1));
    // A loop with only a count ignores its body's condition.
    form.has_condition = inputs[0] == no_slot;
  }
  const Slots results = add_iteration(builder, form, [&](Slot iteration, const Slots& state) {
    return builder.add_subgraph(body, Slots{iteration} + state, scope);
  });
  return part(results, 1, results.size());
}

/// How Scan goes through its inputs, or fills its outputs.
struct ScanOrder {
  Integers axes;
  Integers directions;

  int64_t axis(size_t i) const { return i < axes.size() ? axes[i] : 0; }
  bool is_reversed(size_t i) const { return i < directions.size() && directions[i] != 0; }
};

Slot add_reversal(ProgramBuilder& builder, Slot tensor, int64_t axis) {
  const Slot last = add_integer(builder, -1);
  return builder.apply("Slice", {tensor, last, add_integer(builder, INT64_MIN), add_integer(builder, axis), last});
}

/// The last `scanned` inputs are gone through, and those before them are the state.
Slots add_scan_over(ProgramBuilder& builder, Slots inputs, size_t scanned, const ScanOrder& order,
                    std::span<const ValueInfo> outputs, FunctionRef<Slots(const Slots&)> body) {
  const size_t carried = inputs.size() - scanned;
  for (size_t i = 0; i < scanned; ++i) {
    if (order.is_reversed(i)) inputs[carried + i] = add_reversal(builder, inputs[carried + i], order.axis(i));
  }
  const Slot count =
      builder.apply("Gather", {builder.apply("Shape", {inputs[carried]}), add_integer(builder, order.axis(0))});
  const LoopForm form{count, false, part(inputs, 0, carried), outputs.subspan(carried)};
  return add_iteration(builder, form, [&](Slot iteration, Slots arguments) {
    for (size_t i = 0; i < scanned; ++i) {
      arguments.push_back(builder.apply("Gather", {inputs[carried + i], iteration}, {{"axis", order.axis(i)}}));
    }
    return body(arguments);
  });
}

/// Applies `scan` to the first `length` rows of the inputs after the state, and pads what it collects to all the rows.
Slots add_shortened_scan(ProgramBuilder& builder, Slots inputs, size_t carried, Slot length,
                         FunctionRef<Slots(const Slots&)> scan) {
  const Slot zero = add_integer(builder, 0);
  const Slot rows = builder.apply("Gather", {builder.apply("Shape", {inputs[carried]}), zero});
  const Slot pads =
      builder.apply("Mul", {builder.apply("Sub", {rows, length}), builder.add_constant(ops::size_list({0, 1}))});
  for (size_t i = carried; i < inputs.size(); ++i) inputs[i] = builder.apply("Slice", {inputs[i], zero, length});
  Slots outputs = scan(inputs);
  for (size_t i = carried; i < outputs.size(); ++i)
    outputs[i] = builder.apply("Pad", {outputs[i], pads, no_slot, zero});
  return outputs;
}

Slots add_scan(ProgramBuilder& builder, const Node& node, Slots inputs, const Scope& scope) {
  const Call call(node, 0, {});
  const bool is_batched = scope.opsets->contains("") && scope.opsets->at("") < 9;
  require<FileError>(!inputs.empty(), "it has no inputs");
  const Slot lengths = is_batched ? inputs[0] : no_slot;
  if (is_batched) inputs.erase(inputs.begin());
  const auto scanned = static_cast<size_t>(call.integer("num_scan_inputs"));
  require<FileError>(scanned >= 1 && scanned <= inputs.size(), "num_scan_inputs must be from 1 to {}", inputs.size());
  const size_t carried = inputs.size() - scanned;
  const Graph& body = subgraph(node, "body");
  require_arity(body, inputs.size(), carried);
  const ScanOrder reading{call.integers("scan_input_axes"),
                          call.integers(is_batched ? "directions" : "scan_input_directions")};
  const auto scan = [&](const Slots& operands) {
    return add_scan_over(builder, operands, scanned, reading, body.outputs,
                         [&](const Slots& arguments) { return builder.add_subgraph(body, arguments, scope); });
  };
  if (lengths != no_slot) {
    return add_scan_over(
        builder, inputs + Slots{lengths}, inputs.size() + 1, {}, body.outputs, [&](const Slots& operands) {
          return add_shortened_scan(builder, part(operands, 0, inputs.size()), carried, operands.back(), scan);
        });
  }
  if (is_batched) return add_scan_over(builder, inputs, inputs.size(), {}, body.outputs, scan);

  Slots outputs = scan(inputs);
  const ScanOrder writing{call.integers("scan_output_axes"), call.integers("scan_output_directions")};
  for (size_t i = 0; carried + i < outputs.size(); ++i) {
    Slot& output = outputs[carried + i];
    if (writing.is_reversed(i)) output = add_reversal(builder, output, 0);
    if (writing.axis(i) != 0) output = builder.apply("treadle:MoveFirstAxis", {output}, {{"to", writing.axis(i)}});
  }
  return outputs;
}

Slots add_sequence_map(ProgramBuilder& builder, const Node& node, const Slots& inputs, const Scope& scope) {
  const Graph& body = subgraph(node, "body");
  require<FileError>(!inputs.empty(), "it needs a sequence");
  require_arity(body, inputs.size(), 1);
  const LoopForm form{builder.apply("SequenceLength", {inputs[0]}), false,
                      Slots(body.outputs.size(), builder.apply("SequenceEmpty", {}))};
  return add_iteration(builder, form, [&](Slot iteration, Slots sequences) {
    Slots arguments;
    for (const Slot input : inputs) arguments.push_back(builder.apply("treadle:ItemOrTensor", {input, iteration}));
    const Slots results = builder.add_subgraph(body, arguments, scope);
    for (size_t i = 0; i < results.size(); ++i)
      sequences[i] = builder.apply("SequenceInsert", {sequences[i], results[i]});
    return sequences;
  });
}

}  // namespace

const Graph& subgraph(const Node& node, std::string_view name) {
  const auto attribute = std::ranges::find(node.attributes, name, &Attribute::name);
  const auto* graph =
      attribute != node.attributes.end() ? std::get_if<std::shared_ptr<Graph>>(&attribute->content) : nullptr;
  require<FileError>(graph != nullptr, "the attribute '{}' must be a graph", name);
  return **graph;
}

void require_arity(const Graph& body, size_t inputs, size_t fewest_outputs) {
  require<FileError>(body.inputs.size() == inputs && body.outputs.size() >= fewest_outputs,
                     "its body needs {} inputs and at least {} outputs, but has {} and {}", inputs, fewest_outputs,
                     body.inputs.size(), body.outputs.size());
}

Slot add_integer(ProgramBuilder& builder, int64_t value) { return builder.add_constant(ops::size_value(value)); }

Slots add_iteration(ProgramBuilder& builder, const LoopForm& form, FunctionRef<Slots(Slot, const Slots&)> body) {
  const Slots counter = builder.new_slots(1);
  const Slots state = builder.new_slots(form.state.size());
  const Slots rows = builder.new_slots(form.rows.size());
  builder.add(Kind::move, Slots{add_integer(builder, 0)} + form.state, counter + state);
  for (const Slot collected : rows) builder.add(Kind::begin_rows, {}, {collected});

  const size_t start = builder.position();
  std::vector<size_t> exits;
  const auto leave_unless = [&](Slot condition) {
    exits.push_back(builder.position());
    builder.add(Kind::jump_unless, {condition});
  };
  if (form.count != no_slot) leave_unless(builder.apply("Less", {counter[0], form.count}));
  if (form.has_condition) leave_unless(state[0]);
  const Slots results = body(counter[0], state);
  for (size_t i = 0; i < rows.size(); ++i) builder.add(Kind::add_row, {rows[i], results[state.size() + i]});
  const Slots next{builder.apply("Add", {counter[0], add_integer(builder, 1)})};
  builder.add(Kind::repeat, next + part(results, 0, state.size()) + Slots{form.count}, counter + state).target = start;
  for (const size_t exit : exits) builder.land(exit);

  const Slots stacked = builder.new_slots(rows.size());
  for (size_t i = 0; i < rows.size(); ++i)
    builder.add(Kind::stack_rows, {rows[i]}, {stacked[i]}).declared = &form.rows[i].type;
  return state + stacked;
}

std::optional<Slots> add_control_flow(ProgramBuilder& builder, const Node& node, const Slots& inputs,
                                      const Scope& scope) {
  if (!node.domain.empty()) return std::nullopt;
  if (node.type == "If") return add_if(builder, node, inputs, scope);
  if (node.type == "Loop") return add_loop(builder, node, inputs, scope);
  if (node.type == "Scan") return add_scan(builder, node, inputs, scope);
  if (node.type == "SequenceMap") return add_sequence_map(builder, node, inputs, scope);
  return std::nullopt;
}

}  // namespace treadle::onnx
