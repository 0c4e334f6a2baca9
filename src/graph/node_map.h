// Tables keyed by a node's address. They are flat, since chained ones cost a large graph a cache miss for each link.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

namespace treadle::graph {

struct Node;

/// It numbers its members from zero, in the order that they came.
class NodeSet {
 public:
  size_t size() const { return size_; }
  bool contains(const Node* node) const { return number_of(node) < size_; }
  /// `size()` if it is no member.
  size_t number_of(const Node* node) const;
  /// False if it was a member already.
  bool insert(const Node* node);

 private:
  struct Slot {
    const Node* node = nullptr;
    size_t number = 0;
  };

  /// The slot that holds `node`, or the empty one where it belongs.
  size_t slot_of(const Node* node) const;
  void grow();

  std::vector<Slot> slots_;  ///< A power of two of them, at most half full.
  size_t size_ = 0;
};

/// References to its entries stay valid as it grows.
template <class Entry>
class NodeMap {
 public:
  size_t size() const { return keys_.size(); }
  bool contains(const Node* node) const { return keys_.contains(node); }
  Entry& operator[](const Node* node) {
    const size_t number = keys_.number_of(node);
    if (number < size()) return entries_[number];
    keys_.insert(node);
    return entries_.emplace_back();
  }
  const Entry& at(const Node* node) const { return entries_.at(keys_.number_of(node)); }
  /// Null if there is none.
  const Entry* find(const Node* node) const {
    const size_t number = keys_.number_of(node);
    return number < size() ? &entries_[number] : nullptr;
  }

 private:
  NodeSet keys_;
  std::deque<Entry> entries_;
};

}  // namespace treadle::graph
