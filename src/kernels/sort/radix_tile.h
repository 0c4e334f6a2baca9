#pragma once

#include "kernels/sort/rows.h"
#include "kernels/tuple.h"

namespace treadle::kernels::sorting {

/// A workgroup has an invocation for each value of a digit.
struct RadixShape {
  int digits;
  int items;  ///< For each invocation.

  /// The largest that suits the device. `scale` trades registers for longer runs of each digit.
  static RadixShape largest(const Rows& rows, const Capabilities& capabilities, int scale = 1);

  int size() const { return digits * items; }
  int passes(const KeyCode& code) const;
  /// The digit of an encoded key in a pass, from the least significant on.
  Value digit(const KeyCode& code, const Value& key, const Value& pass) const;
};

/// A workgroup's stable sort of a tile by one digit, from registers into shared memory.
class RadixTile {
 public:
  RadixTile(const Builder& k, const Rows& rows, const RadixShape& shape);

  /// The place in the tile that an invocation takes an item from.
  Index place_of(int item) const;
  /// The invocation's items of the tile that starts at `first`, in which `valid` places exist.
  Tuple load(const Rows::Load& load, const Index& row, const Index& first, const Index& valid) const;

  /// These give how many keys have the invocation's own index as their digit, and then where those start. Keys at
  /// `valid` or later places count for the last digit, and stay last.
  Value count_keys(const Tuple& keys, const Value& pass, const Index& valid);
  Value move_keys(const Tuple& keys);
  /// Moves values as the keys last moved.
  void move_values(const Tuple& values) const;
  /// What has moved to a place, after a barrier.
  Item at(const Index& place) const;

 private:
  Value take_place(const Index& counter) const;

  const Builder& k_;
  KeyCode code_;
  RadixShape shape_;
  Buffer counters_;
  Buffer keys_;
  std::optional<Buffer> values_;
  std::vector<Index> own_counters_;  ///< By item.
  Tuple before_group_;               ///< Counts of the invocation's digit.
  std::vector<Index> targets_;
};

}  // namespace treadle::kernels::sorting
