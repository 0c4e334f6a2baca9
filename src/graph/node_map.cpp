#include "graph/node_map.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/hash.h"

namespace treadle::graph {

size_t NodeSet::number_of(const Node* node) const {
  if (slots_.empty()) return size_;
  const Slot& slot = slots_[slot_of(node)];
  return slot.node != nullptr ? slot.number : size_;
}

bool NodeSet::insert(const Node* node) {
  if (2 * size_ >= slots_.size()) grow();
  Slot& slot = slots_[slot_of(node)];
  if (slot.node != nullptr) return false;
  slot = {node, size_++};
  return true;
}

size_t NodeSet::slot_of(const Node* node) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = hash_combine(0, std::bit_cast<uintptr_t>(node)) & mask;
  while (slots_[slot].node != nullptr && slots_[slot].node != node) slot = (slot + 1) & mask;
  return slot;
}

void NodeSet::grow() {
  constexpr size_t fewest_slots = 32;
  const size_t count = std::max(2 * slots_.size(), fewest_slots);
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(count))) {
    if (slot.node != nullptr) slots_[slot_of(slot.node)] = slot;
  }
}

}  // namespace treadle::graph
