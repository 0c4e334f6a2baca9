#pragma once

#include "kernels/sort/rows.h"
#include "kernels/tuple.h"

namespace treadle::kernels::sorting {

/// A workgroup has an invocation for each value of a digit.
struct RadixShape {
  int digits;
  int items;  ///< For each invocation.

  /// The largest that suits the device.
  static RadixShape largest(const Rows& rows, const Capabilities& capabilities);

  int size() const { return digits * items; }
  int passes(const KeyCode& code) const;
  /// The digit of an encoded key in a pass, from the least significant on.
  Value digit(const KeyCode& code, const Value& key, const Value& pass) const;
};

/// A workgroup's stable sort of a tile by one digit, from registers into shared memory.
class RadixTile {
 public:
  /// Of the keys that have the invocation's own index as their digit.
  struct Bucket {
    Value start;
    Value count;
  };

  RadixTile(const Builder& k, const Rows& rows, const RadixShape& shape);

  /// The place in the tile that an invocation takes an item from.
  Index place_of(int item) const;
  /// The invocation's items of the tile that starts at `first`, in which `valid` places exist.
  Tuple load(const Rows::Load& load, const Index& row, const Index& first, const Index& valid) const;

  /// Moves the keys. Those at `valid` or later places stay last, and count in the last bucket. `on_count` is
  /// given the bucket's count before they move.
  Bucket move_keys(const Tuple& keys, const Value& pass, const Index& valid, FunctionRef<void(const Value&)> on_count);
  /// Moves values as the keys last moved.
  void move_values(const Tuple& values) const;
  /// What has moved to a place, after a barrier.
  Item at(const Index& place) const;

 private:
  Index counter_of(const Index& group, const Value& digit) const;
  Value rank_in_group(const Value& digit) const;
  Bucket turn_counts_into_starts(FunctionRef<void(const Value&)> on_count) const;

  const Builder& k_;
  KeyCode code_;
  RadixShape shape_;
  Buffer counters_;
  Buffer keys_;
  std::optional<Buffer> values_;
  std::vector<Index> targets_;
};

}  // namespace treadle::kernels::sorting
