#include "graph/rewrites/rewrites.h"

#include <algorithm>
#include <utility>

#include "graph/node_map.h"
#include "graph/tracing.h"

namespace treadle::graph {

std::vector<Value> rewrite(const std::vector<Value>& outputs, sym::Hints& hints, const ir::Capabilities& capabilities) {
  const HintScope scope(hints);
  return multiply_by_reciprocals(
      merge_sibling_products(fuse_attention(fuse_filters(outputs, capabilities)), capabilities));
}

std::vector<Value> transform(const std::vector<Value>& outputs, FunctionRef<Value(const Value&, const Node&)> rule) {
  NodeMap<Value> replacements;
  const auto has_changed = [&](const Value& value) { return replacements.contains(&value.node()); };
  const auto latest = [&](const Value& value) { return has_changed(value) ? replacements.at(&value.node()) : value; };
  visit_inputs_first(outputs, [&](Value value) {
    const Node& original = value.node();
    if (std::ranges::any_of(original.inputs, has_changed)) {
      const auto node = std::make_shared<Node>();
      node->primitive = original.primitive;
      node->type = original.type;
      node->results = original.results;
      node->origin = original.origin;
      node->reads_arguments = original.reads_arguments;
      node->stage = original.stage;
      for (const Value& input : original.inputs) node->inputs.push_back(latest(input));
      value = Value(node);
    }
    const Origin origin(original.origin);
    value = rule(value, original);
    if (&value.node() != &original) replacements[&original] = std::move(value);
  });
  std::vector<Value> results;
  for (const Value& output : outputs) results.push_back(latest(output));
  return results;
}

}  // namespace treadle::graph
