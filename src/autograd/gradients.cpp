#include "autograd/gradients.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "autograd/rules.h"
#include "base/error.h"
#include "graph/node_map.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/leaves.h"

namespace treadle::autograd {
namespace {

using graph::NodeSet;

/// Where a node's gradient goes.
std::span<const Value> sources_of(const graph::Node& node) {
  const auto* alias = node.as<graph::Alias>();
  if (alias == nullptr) return node.inputs;
  return {&alias->origin, alias->origin ? size_t{1} : 0};
}

/// The nodes on the ways from the `active` ones to `outputs`, each after its sources. They become active too.
Values trace_activity(const Values& outputs, NodeSet& active) {
  Values order;
  NodeSet seen = active;
  std::vector<std::pair<Value, size_t>> path;
  for (const Value& output : outputs) {
    if (seen.insert(&output.node())) path.emplace_back(output, 0);
    while (!path.empty()) {
      const Value value = path.back().first;
      const bool has_floats = is_float(value.dtype()) || !value.node().results.empty();
      const std::span<const Value> sources = has_floats ? sources_of(value.node()) : std::span<const Value>();
      if (const size_t next = path.back().second++; next < sources.size()) {
        if (seen.insert(&sources[next].node())) path.emplace_back(sources[next], 0);
        continue;
      }
      path.pop_back();
      if (std::ranges::none_of(sources, [&](const Value& source) { return active.contains(&source.node()); })) continue;
      active.insert(&value.node());
      order.push_back(value);
    }
  }
  return order;
}

/// Where it only undoes a widening, the value from before is used again, and is not stored twice.
Value narrowed(const Value& gradient, DType dtype) {
  const auto* step = gradient.node().as<graph::Elementwise>();
  const bool was_widened = step != nullptr && step->op == ir::Op::cast && gradient.dtype() == compute_type(dtype) &&
                           gradient.node().inputs[0].dtype() == dtype;
  return was_widened ? gradient.node().inputs[0] : ops::cast(gradient, dtype);
}

/// Undoes the broadcasts and the casts that a rule need not mind.
Value in_type_of(const Value& gradient, const Value& x) {
  const int extra = gradient.rank() - x.rank();
  ops::Axes spread;
  for (int axis = 0; axis < gradient.rank(); ++axis) {
    if (axis < extra || x.shape()[axis - extra] != gradient.shape()[axis]) spread.push_back(axis);
  }
  if (spread.empty()) return narrowed(gradient, x.dtype());
  return ops::cast(ops::reshape(ops::sum(ops::widen(ops::apart(gradient)), spread), x.shape()), x.dtype());
}

class BackwardPass {
 public:
  BackwardPass(const NodeSet& active, const ir::Capabilities& capabilities)
      : active_(active), capabilities_(capabilities) {}

  void add(const Value& x, const Value& gradient) {
    if (!gradient || !active_.contains(&x.node())) return;
    const auto* result = x.node().as<graph::Result>();
    const graph::Node& owner = result != nullptr ? x.node().input(0) : x.node();
    Values& slots = cotangents_[&owner];
    slots.resize(std::max<size_t>(owner.results.size(), 1));
    Value& slot = slots[result != nullptr ? result->position : 0];
    const Value share = in_type_of(gradient, x);
    slot = slot ? ops::operator+(slot, share) : share;
  }

  Values take(const Value& x) {
    auto entry = cotangents_.extract(&x.node());
    return entry ? std::move(entry.mapped()) : Values();
  }

  void pass_on(const Value& value) {
    Values cotangents = take(value);
    if (cotangents.empty()) return;
    const graph::Node& node = value.node();
    const std::span<const Value> sources = sources_of(node);
    if (node.as<graph::Alias>() != nullptr) return add(sources[0], cotangents[0]);

    const std::string_view name = node.primitive->name();
    const std::string caller = node.origin ? *node.origin : std::string(name);
    const auto rule = rules().find(name);
    require<Unsupported>(rule != rules().end(), "{} has no gradient; give it a rule, or stop the gradient before it",
                         caller);
    std::vector<bool> wanted;
    for (const Value& source : sources) wanted.push_back(active_.contains(&source.node()));
    const graph::Origin origin("gradient of " + caller);
    graph::Differentiation::start_stage();
    const auto add_to_ancestor = [this](const Value& x, const Value& gradient) { add(x, gradient); };
    const Values gradients =
        rule->second({value, std::move(cotangents), std::move(wanted), capabilities_, add_to_ancestor});
    for (size_t i = 0; i < gradients.size(); ++i) add(sources[i], gradients[i]);
  }

 private:
  const NodeSet& active_;
  const ir::Capabilities& capabilities_;
  std::unordered_map<const graph::Node*, Values> cotangents_;  ///< One for each result.
};

}  // namespace

Values pull_back(GraphFunction function, const Values& inputs, const std::vector<bool>& wanted,
                 const Values& cotangents, const ir::Capabilities& capabilities) {
  // Fresh nodes tell inputs apart that are equal, or that follow from one another.
  Values variables = inputs;
  NodeSet active;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!wanted[i]) continue;
    variables[i] = apply_primitive(graph::Alias(inputs[i]), {inputs[i]}, inputs[i].type());
    active.insert(&variables[i].node());
  }
  const Values outputs = function(variables);
  const Values order = trace_activity(outputs, active);

  BackwardPass pass(active, capabilities);
  for (size_t i = 0; i < cotangents.size(); ++i) pass.add(outputs[i], cotangents[i]);
  for (const Value& value : std::views::reverse(order)) pass.pass_on(value);
  Values gradients;
  for (const Value& variable : variables) {
    const Values found = pass.take(variable);
    gradients.push_back(found.empty() ? Value() : found[0]);
  }
  return gradients;
}

Value or_zeros(const Value& gradient, const Value& x) {
  return gradient ? gradient : ops::full(x.shape(), Scalar::from_double(x.dtype(), 0));
}

}  // namespace treadle::autograd
