#include "graph/rewrites/rewrites.h"

#include <unordered_map>

#include "graph/tracing.h"

namespace treadle::graph {

std::vector<Value> rewrite(const std::vector<Value>& outputs, sym::Hints& hints, const ir::Capabilities& capabilities) {
  const HintScope scope(hints);
  return multiply_by_reciprocals(merge_sibling_products(fuse_attention(outputs), capabilities));
}

std::vector<Value> transform(const std::vector<Value>& outputs, FunctionRef<Value(const Value&, const Node&)> rule) {
  std::unordered_map<const Node*, Value> rebuilt;
  for (const Node* original : topological_order(outputs)) {
    const auto node = std::make_shared<Node>();
    node->primitive = original->primitive;
    node->type = original->type;
    node->results = original->results;
    node->origin = original->origin;
    node->reads_arguments = original->reads_arguments;
    for (const Value& input : original->inputs) node->inputs.push_back(rebuilt.at(&input.node()));
    const Origin origin(original->origin);
    rebuilt[original] = rule(Value(node), *original);
  }
  std::vector<Value> results;
  for (const Value& output : outputs) results.push_back(rebuilt.at(&output.node()));
  return results;
}

}  // namespace treadle::graph
