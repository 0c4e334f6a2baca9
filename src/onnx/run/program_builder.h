#pragma once

#include <set>

#include "base/hash.h"
#include "onnx/run/program.h"

namespace treadle::onnx {

using Slots = std::vector<Slot>;

/// Where a node stands: the names that it sees, and the function call that it is part of.
struct Scope {
  const Scope* outer = nullptr;
  const Opsets* opsets = nullptr;
  const std::vector<Attribute>* arguments = nullptr;  ///< Of the function call.
  std::unordered_map<std::string_view, Slot> names;
  std::unordered_map<Digest, Slots> results;  ///< Of its nodes, by their `meaning_of`.

  Slot find(std::string_view name) const;
  /// Null unless a node with this meaning has always run by now.
  const Slots* find_results(const Digest& meaning) const;
};

class ProgramBuilder {
 public:
  explicit ProgramBuilder(const Document& document);

  Program build();

  Slots new_slots(size_t count);
  Slot add_constant(Datum datum);
  Instruction& add(Instruction::Kind kind, Slots inputs, Slots outputs = {});
  /// Applies an operator of the newest opset.
  Slot apply(std::string_view type, const Slots& inputs, std::vector<Attribute> attributes = {});
  /// Returns the graph's outputs.
  Slots add_subgraph(const Graph& graph, const Slots& inputs, const Scope& outer);

  size_t position() const { return program_.instructions.size(); }
  /// Makes the jump at `from` lead to the next instruction that is added.
  void land(size_t from) { program_.instructions[from].target = position(); }

 private:
  void add_initializers(const Graph& graph, Scope& scope);
  Slots add_nodes(const Graph& graph, Scope& scope);
  Slots add_node(const Node& node, Scope& scope);
  Slots add_new_node(const Node& node, const Slots& inputs, const Scope& scope);
  Slots add_operator(const Node& node, const Slots& inputs, int64_t opset, std::shared_ptr<const Operator> definition);
  Slots add_call(const Node& node, const Slots& inputs, const FunctionDefinition& function);
  const Node& with_arguments(const Node& node, const Scope& scope);
  /// Nothing unless all are constants or omitted.
  std::optional<std::vector<Datum>> constants_at(const Slots& slots) const;
  void find_lifetimes();

  const Document& document_;
  Program program_;
  std::map<std::pair<std::string, std::string_view>, const FunctionDefinition*> functions_;
  std::set<std::string> unknown_;
  std::shared_ptr<const std::string> label_;
  int depth_ = 0;
  int64_t node_count_ = 0;
};

}  // namespace treadle::onnx
