#include "onnx/file/order.h"

#include <queue>
#include <unordered_map>

#include "base/error.h"

namespace treadle::onnx {
namespace {

/// The node that makes each value.
using Producers = std::unordered_map<std::string_view, int>;
constexpr int no_node = -1;

Producers find_producers(const Graph& graph) {
  Producers producers;
  for (const ValueInfo& input : graph.inputs) {
    require<FileError>(producers.emplace(input.name, no_node).second, "the input '{}' is declared twice", input.name);
  }
  for (const Initializer& initializer : graph.initializers) producers.emplace(initializer.name, no_node);
  for (int index = 0; const Node& node : graph.nodes) {
    for (const std::string_view output : node.outputs) {
      require<FileError>(output.empty() || producers.emplace(output, index).second,
                         "{} defines the value '{}', which is defined already", node, output);
    }
    ++index;
  }
  return producers;
}

/// Following unmet dependencies for long enough ends on the cycle itself, not merely downstream of it.
[[noreturn]] void report_cycle(const Graph& graph, const Producers& producers, const std::vector<int>& unmet) {
  int index = 0;
  while (unmet[index] == 0) ++index;
  for (std::vector<bool> seen(unmet.size()); !seen[index];) {
    seen[index] = true;
    for (const std::string_view name : values_used(graph.nodes[index])) {
      const int producer = producers.at(name);
      if (producer != no_node && unmet[producer] > 0) index = producer;
    }
  }
  fail<FileError>("the graph has a cycle: {} depends on its own output", graph.nodes[index]);
}

}  // namespace

std::vector<std::string_view> values_used(const Node& node) {
  std::vector<std::string_view> names = node.inputs;
  std::erase(names, "");
  for (const Attribute& attribute : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<Graph>>(&attribute.content)) {
      names.insert(names.end(), (*graph)->captures.begin(), (*graph)->captures.end());
    }
  }
  return names;
}

void put_in_order(Graph& graph) {
  Producers producers = find_producers(graph);
  const auto producer_of = [&](std::string_view name) {
    const auto [entry, is_capture] = producers.emplace(name, no_node);
    if (is_capture) graph.captures.push_back(name);
    return entry->second;
  };

  std::vector<std::vector<int>> consumers(graph.nodes.size());
  std::vector<int> unmet(graph.nodes.size());
  // Taking the earliest ready node leaves a sorted graph as it is.
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const std::string_view name : values_used(graph.nodes[index])) {
      const int producer = producer_of(name);
      if (producer == no_node) continue;
      consumers[producer].push_back(index);
      ++unmet[index];
    }
    if (unmet[index] == 0) ready.push(index);
  }
  for (const ValueInfo& output : graph.outputs) producer_of(output.name);

  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());
  while (!ready.empty()) {
    const int index = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[index]));
    for (const int consumer : consumers[index]) {
      if (--unmet[consumer] == 0) ready.push(consumer);
    }
  }
  if (sorted.size() < graph.nodes.size()) report_cycle(graph, producers, unmet);
  graph.nodes = std::move(sorted);
}

}  // namespace treadle::onnx
