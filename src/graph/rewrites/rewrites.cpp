#include "graph/rewrites/rewrites.h"

#include <algorithm>
#include <unordered_map>

#include "graph/tracing.h"

namespace treadle::graph {

std::vector<Value> rewrite(const std::vector<Value>& outputs, sym::Hints& hints, const ir::Capabilities& capabilities) {
  const HintScope scope(hints);
  return multiply_by_reciprocals(
      merge_sibling_products(fuse_attention(fuse_filters(outputs, capabilities)), capabilities));
}

std::vector<Value> transform(const std::vector<Value>& outputs, FunctionRef<Value(const Value&, const Node&)> rule) {
  const std::vector<const Node*> nodes = topological_order(outputs);
  std::unordered_map<const Node*, Value> rebuilt(nodes.size());
  for (const Value& output : outputs) rebuilt.try_emplace(&output.node(), output);
  for (const Node* node : nodes) {
    for (const Value& input : node->inputs) rebuilt.try_emplace(&input.node(), input);
  }
  const auto has_changed = [&](const Value& input) { return &rebuilt.at(&input.node()).node() != &input.node(); };
  for (const Node* original : nodes) {
    Value& value = rebuilt.at(original);
    if (std::ranges::any_of(original->inputs, has_changed)) {
      const auto node = std::make_shared<Node>();
      node->primitive = original->primitive;
      node->type = original->type;
      node->results = original->results;
      node->origin = original->origin;
      node->reads_arguments = original->reads_arguments;
      node->stage = original->stage;
      for (const Value& input : original->inputs) node->inputs.push_back(rebuilt.at(&input.node()));
      value = Value(node);
    }
    const Origin origin(original->origin);
    value = rule(value, *original);
  }
  std::vector<Value> results;
  for (const Value& output : outputs) results.push_back(rebuilt.at(&output.node()));
  return results;
}

}  // namespace treadle::graph
