#include "lazy/expression.h"

#include <atomic>

#include "base/error.h"

namespace treadle::lazy {
namespace {

uint64_t next_expression() {
  static std::atomic<uint64_t> count;
  return ++count;
}

}  // namespace

Expression::Expression(std::span<const NodePointer> roots) : serial_(next_expression()) {
  for (const NodePointer& root : roots) add_root(root);
  for (size_t i = 0, needed = entries_.size(); i < needed; ++i) {
    for (const std::weak_ptr<Node>& result : entries_[i].node->results) {
      const NodePointer sibling = result.lock();
      if (sibling && !sibling->is_stored() && sibling->expression != serial_) add_root(sibling);
    }
  }
}

void Expression::add_root(const NodePointer& root) {
  std::vector<std::pair<const NodePointer*, size_t>> path;
  if (root->expression != serial_) path.emplace_back(&root, 0);
  while (!path.empty()) {
    const NodePointer& node = *path.back().first;
    if (const size_t next = path.back().second++; next < node->inputs.size()) {
      if (node->inputs[next]->expression != serial_) path.emplace_back(&node->inputs[next], 0);
      continue;
    }
    for (const NodePointer& input : node->inputs) ++entries_[input->position].readers;
    node->expression = serial_;
    node->position = entries_.size();
    entries_.push_back({node});
    path.pop_back();
  }
  entries_[root->position].is_root = true;
}

std::vector<graph::Value> Expression::trace(std::span<const size_t> outputs, FunctionRef<ops::Parts(const Node&)> leaf,
                                            FunctionRef<sym::Expr(Extent)> extent) const {
  std::vector<std::vector<ops::Parts>> values;
  const auto results_of = [&](const Node& node) -> std::vector<ops::Parts> {
    if (node.kind == Node::Kind::result) return {values[node.inputs[0]->position][node.result_position]};
    if (node.kind != Node::Kind::operation) return {leaf(node)};
    std::vector<ops::Parts> tensors;
    std::vector<sym::Expr> extents;
    for (const NodePointer& input : node.inputs) tensors.push_back(values[input->position][0]);
    for (const Extent given : node.operation.extents) extents.push_back(extent(given));
    const graph::Origin origin{std::string(node.operation.name)};
    return node.operation.trace(std::move(tensors), std::move(extents));
  };
  for (const Entry& entry : entries_) values.push_back(results_of(*entry.node));

  std::vector<graph::Value> stored;
  for (const size_t output : outputs) stored.push_back(to_storage(values[output][0]));
  return stored;
}

}  // namespace treadle::lazy
