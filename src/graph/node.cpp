#include "graph/node.h"

#include <algorithm>

#include "base/format.h"
#include "graph/known.h"
#include "graph/node_map.h"
#include "graph/primitives/leaves.h"
#include "graph/tracing.h"

namespace treadle::graph {
namespace {

std::shared_ptr<Node> new_node(std::shared_ptr<const Primitive> primitive, std::vector<Value> inputs) {
  auto node = std::make_shared<Node>();
  node->primitive = std::move(primitive);
  node->inputs = std::move(inputs);
  node->origin = Origin::current();
  node->reads_arguments = node->as<Argument>() != nullptr;
  node->stage = Differentiation::stage();
  for (const Value& input : node->inputs) node->reads_arguments |= input.node().reads_arguments;
  return node;
}

}  // namespace

std::string to_string(const TensorType& type) { return formatted("{}{}", short_name(type.dtype), type.shape); }

Node::~Node() {
  // Left to the members' destructors, a long chain would overflow the stack.
  std::vector<Value> pending = std::move(inputs);
  while (!pending.empty()) {
    const Value last = std::move(pending.back());
    pending.pop_back();
    if (last.node_.use_count() == 1)
      pending.insert(pending.end(), last.node_->inputs.begin(), last.node_->inputs.end());
  }
}

Value make_node(std::shared_ptr<const Primitive> primitive, std::vector<Value> inputs, TensorType type) {
  const auto node = new_node(std::move(primitive), std::move(inputs));
  node->type = std::move(type);
  return fold_if_known(Value(node));
}

std::vector<Value> make_results(std::shared_ptr<const Primitive> primitive, std::vector<Value> inputs,
                                std::vector<TensorType> types) {
  const auto node = new_node(std::move(primitive), std::move(inputs));
  node->type = types.at(0);
  node->results = std::move(types);
  std::vector<Value> results;
  for (const TensorType& type : node->results)
    results.push_back(apply_primitive(Result(results.size()), {Value(node)}, type));
  return results;
}

void visit_inputs_first(std::span<const Value> roots, FunctionRef<void(const Value&)> visit) {
  NodeSet seen;
  std::vector<std::pair<const Value*, size_t>> path;
  for (const Value& root : roots) {
    if (seen.insert(&root.node())) path.emplace_back(&root, 0);
    while (!path.empty()) {
      auto& [value, next] = path.back();
      const std::vector<Value>& inputs = value->node().inputs;
      if (next == inputs.size()) {
        visit(*value);
        path.pop_back();
      } else if (const Value& input = inputs[next++]; seen.insert(&input.node())) {
        path.emplace_back(&input, 0);
      }
    }
  }
}

std::vector<const Node*> topological_order(std::span<const Value> roots) {
  std::vector<const Node*> order;
  visit_inputs_first(roots, [&](const Value& value) { order.push_back(&value.node()); });
  return order;
}

std::vector<const Node*> staged_order(std::span<const Value> roots) {
  std::vector<const Node*> order = topological_order(roots);
  if (std::ranges::all_of(order, [](const Node* node) { return node->stage == 0; })) return order;
  NodeMap<int64_t> stages;
  for (const Node* node : order) {
    int64_t stage = node->stage;
    for (const Value& input : node->inputs) stage = std::max(stage, stages.at(&input.node()));
    stages[node] = stage;
  }
  std::ranges::stable_sort(order, {}, [&](const Node* node) { return stages.at(node); });
  return order;
}

sym::Substitution at_position(const Coordinates& at) {
  sym::Substitution replacements;
  for (size_t axis = 0; axis < at.size(); ++axis) replacements.emplace("@" + std::to_string(axis), at[axis]);
  return replacements;
}

}  // namespace treadle::graph
