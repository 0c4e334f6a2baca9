#include "onnx/run/program_builder.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "onnx/run/control_flow.h"
#include "onnx/run/repeats.h"
#include "onnx/supplied.h"

namespace treadle::onnx {
namespace {

constexpr int64_t newest_opset = 27;

}  // namespace

Slot Scope::find(std::string_view name) const {
  if (name.empty()) return no_slot;
  if (const auto found = names.find(name); found != names.end()) return found->second;
  require<FileError>(outer != nullptr, "nothing defines the value '{}'", name);
  return outer->find(name);
}

const Slots* Scope::find_results(const Digest& meaning) const {
  if (const auto found = results.find(meaning); found != results.end()) return &found->second;
  return outer != nullptr ? outer->find_results(meaning) : nullptr;
}

ProgramBuilder::ProgramBuilder(const Document& document) : document_(document) {
  for (const FunctionDefinition& function : document.functions) {
    functions_[{qualified_name(function.domain, function.body.name), function.overload}] = &function;
  }
}

Program ProgramBuilder::build() {
  if (const auto opset = document_.opsets.find(""); opset != document_.opsets.end() && opset->second > newest_opset) {
    warn(
        formatted("the model uses opset {}; its operators are read as those of opset {}", opset->second, newest_opset));
  }
  const Graph& graph = document_.graph;
  Scope scope{.opsets = &document_.opsets};
  program_.inputs = new_slots(graph.inputs.size());
  for (size_t i = 0; i < graph.inputs.size(); ++i) scope.names[graph.inputs[i].name] = program_.inputs[i];
  add_initializers(graph, scope);
  const Slots results = add_nodes(graph, scope);
  require<Unsupported>(unknown_.empty(), "these operators are not supported: {}", join(unknown_));

  for (const ValueInfo& info : graph.intermediates) {
    const auto found = scope.names.find(info.name);
    if (found != scope.names.end() && found->second != no_slot) program_.variables[found->second].declared = &info;
  }
  program_.outputs = new_slots(results.size());
  for (size_t i = 0; i < results.size(); ++i) program_.variables[program_.outputs[i]].declared = &graph.outputs[i];
  label_ = std::make_shared<const std::string>("the outputs");
  add(Instruction::Kind::move, results, program_.outputs);
  find_lifetimes();
  return std::move(program_);
}

Slots ProgramBuilder::new_slots(size_t count) {
  Slots slots;
  for (; slots.size() < count; program_.variables.emplace_back())
    slots.push_back(static_cast<Slot>(program_.variables.size()));
  return slots;
}

Slot ProgramBuilder::add_constant(Datum datum) {
  const Slot slot = new_slots(1)[0];
  program_.variables[slot].constant = std::move(datum);
  return slot;
}

Instruction& ProgramBuilder::add(Instruction::Kind kind, Slots inputs, Slots outputs) {
  return program_.instructions.emplace_back(Instruction{kind, std::move(inputs), std::move(outputs), label_});
}

Slot ProgramBuilder::apply(std::string_view type, const Slots& inputs, std::vector<Attribute> attributes) {
  const Node& node =
      program_.made_nodes.emplace_back(Node{.type = type, .outputs = {"result"}, .attributes = std::move(attributes)});
  return add_operator(node, inputs, newest_opset, find_operator(type))[0];
}

void ProgramBuilder::add_initializers(const Graph& graph, Scope& scope) {
  for (const Initializer& initializer : graph.initializers) {
    const auto [entry, is_new] = scope.names.try_emplace(initializer.name);
    if (is_new) entry->second = new_slots(1)[0];
    // A subgraph's input always has a value, so only the model's own inputs take a default.
    if (!is_new && &graph != &document_.graph) continue;
    program_.variables[entry->second].constant = with_context(formatted("initializer '{}'", initializer.name),
                                                              [&] { return constant_datum(initializer.array); });
  }
}

Slots ProgramBuilder::add_subgraph(const Graph& graph, const Slots& inputs, const Scope& outer) {
  require<FileError>(inputs.size() <= graph.inputs.size(), "graph '{}' takes {} inputs, got {}", graph.name,
                     graph.inputs.size(), inputs.size());
  require<FileError>(++depth_ <= max_nesting, "subgraphs and functions nest deeper than the limit, {}", max_nesting);
  const auto outer_label = label_;
  Scope scope{&outer, outer.opsets, outer.arguments};
  for (size_t i = 0; i < graph.inputs.size(); ++i)
    scope.names[graph.inputs[i].name] = i < inputs.size() ? inputs[i] : no_slot;
  add_initializers(graph, scope);
  Slots outputs = add_nodes(graph, scope);
  label_ = outer_label;
  --depth_;
  return outputs;
}

Slots ProgramBuilder::add_nodes(const Graph& graph, Scope& scope) {
  for (const Node& node : graph.nodes) {
    require<FileError>(++node_count_ <= max_nodes,
                       "with its functions inlined, the model has more nodes than the limit, {}", max_nodes);
    const auto label = label_ = std::make_shared<const std::string>(to_string(node));
    with_context(*label, [&] {
      const bool is_whole = std::ranges::all_of(node.attributes, &std::string_view::empty, &Attribute::reference);
      const Slots outputs = add_node(is_whole ? node : with_arguments(node, scope), scope);
      require<FileError>(node.outputs.size() <= outputs.size(), "it has {} outputs, but {} are named", outputs.size(),
                         node.outputs.size());
      for (size_t i = 0; i < node.outputs.size(); ++i) scope.names[node.outputs[i]] = outputs[i];
    });
  }
  Slots outputs;
  for (const ValueInfo& output : graph.outputs) outputs.push_back(scope.find(output.name));
  return outputs;
}

const Node& ProgramBuilder::with_arguments(const Node& node, const Scope& scope) {
  require<FileError>(scope.arguments != nullptr, "an attribute refers to a function's, outside of any function");
  Node& copy = program_.made_nodes.emplace_back(node);
  copy.attributes.clear();
  for (const Attribute& attribute : node.attributes) {
    const auto given = std::ranges::find(*scope.arguments, attribute.reference, &Attribute::name);
    if (attribute.reference.empty()) {
      copy.attributes.push_back(attribute);
    } else if (given != scope.arguments->end()) {
      copy.attributes.push_back({attribute.name, given->content});
    }
  }
  return copy;
}

/// Exporters repeat much, and a repeated node whose size depends on data would split the plan once more.
Slots ProgramBuilder::add_node(const Node& node, Scope& scope) {
  Slots inputs;
  for (const std::string_view name : node.inputs) inputs.push_back(scope.find(name));
  if (auto supplied = SuppliedOperators::find(node)) return add_operator(node, inputs, 0, std::move(supplied));
  const auto function = functions_.find({qualified_name(node.domain, node.type), node.overload});
  if (function != functions_.end()) return add_call(node, inputs, *function->second);
  const std::optional<Digest> meaning = meaning_of(node, inputs);
  if (const Slots* earlier = meaning ? scope.find_results(*meaning) : nullptr) return *earlier;
  Slots outputs = add_new_node(node, inputs, scope);
  if (meaning) scope.results.emplace(*meaning, outputs);
  return outputs;
}

Slots ProgramBuilder::add_new_node(const Node& node, const Slots& inputs, const Scope& scope) {
  const std::string name = qualified_name(node.domain, node.type);
  if (auto outputs = add_control_flow(*this, node, inputs, scope)) return std::move(*outputs);
  if (auto outputs = add_expansion(*this, node, inputs, scope)) return std::move(*outputs);
  auto definition = find_operator(name);
  if (!definition) {
    unknown_.insert(name);
    return new_slots(node.outputs.size());
  }
  const auto opset = scope.opsets->find(node.domain);
  require<FileError>(opset != scope.opsets->end(), "the model imports no opset for the domain '{}'", node.domain);
  // Constants are there in every segment, so no boundary has to carry them, or to expand quantised weights.
  if (const auto constants = name == "Constant" || name == "DequantizeLinear" ? constants_at(inputs) : std::nullopt) {
    const graph::Origin origin(label_);
    Call call(node, opset->second, *constants);
    return {add_constant(definition->trace(call).at(0))};
  }
  return add_operator(node, inputs, opset->second, std::move(definition));
}

std::optional<std::vector<Datum>> ProgramBuilder::constants_at(const Slots& slots) const {
  std::vector<Datum> constants;
  for (const Slot slot : slots) {
    // The model's inputs come first, and for them a constant is only a default.
    if (slot != no_slot && (slot < std::ssize(program_.inputs) || !program_.variables[slot].constant))
      return std::nullopt;
    constants.push_back(slot != no_slot ? *program_.variables[slot].constant : Datum());
  }
  return constants;
}

Slots ProgramBuilder::add_operator(const Node& node, const Slots& inputs, int64_t opset,
                                   std::shared_ptr<const Operator> definition) {
  Instruction& instruction = add(Instruction::Kind::apply, inputs, new_slots(node.outputs.size()));
  if (program_.entropy == no_slot && definition->needs_entropy != nullptr && definition->needs_entropy(node))
    program_.entropy = new_slots(1)[0];
  instruction.node = &node;
  instruction.definition = std::move(definition);
  instruction.opset = opset;
  return instruction.outputs;
}

Slots ProgramBuilder::add_call(const Node& node, const Slots& inputs, const FunctionDefinition& function) {
  std::vector<Attribute> arguments = node.attributes;
  arguments.insert(arguments.end(), function.defaults.begin(), function.defaults.end());
  Opsets opsets = function.opsets;
  opsets.insert(document_.opsets.begin(), document_.opsets.end());
  return add_subgraph(function.body, inputs, Scope{nullptr, &opsets, &arguments});
}

void ProgramBuilder::find_lifetimes() {
  const std::vector<Instruction>& instructions = program_.instructions;
  std::vector<Program::Variable>& variables = program_.variables;
  for (size_t at = instructions.size(); at-- > 0;) {
    for (const Slot slot : instructions[at].outputs) variables[slot].live_from = at + 1;
  }
  // The loops around the present instruction, the outermost first. What one reads from outside lasts until its end.
  std::vector<size_t> loop_ends;
  for (size_t at = instructions.size(); at-- > 0;) {
    while (!loop_ends.empty() && instructions[loop_ends.back()].target > at) loop_ends.pop_back();
    const auto use = [&](Slot slot) {
      if (slot == no_slot) return;
      Program::Variable& variable = variables[slot];
      const auto loop =
          std::ranges::find_if(loop_ends, [&](size_t end) { return variable.live_from <= instructions[end].target; });
      variable.live_to = std::max(variable.live_to, loop != loop_ends.end() ? *loop : at);
    };
    if (instructions[at].kind == Instruction::Kind::repeat) {
      loop_ends.push_back(at);
      std::ranges::for_each(instructions[at].outputs, use);
    }
    std::ranges::for_each(instructions[at].inputs, use);
  }
  for (const Slot slot : program_.outputs) variables[slot].live_to = instructions.size();
  if (program_.entropy != no_slot) variables[program_.entropy].live_to = instructions.size();
}

Program make_program(const Document& document) { return ProgramBuilder(document).build(); }

}  // namespace treadle::onnx
