#pragma once

#include "kernels/scan/monoid.h"

namespace treadle::kernels {

/// How the tiles of one launch learn what comes before them, on devices with forward progress and subgroups.
///
/// The usual look-back adds up whatever happens to be ready, so floats round differently in each run. Here the totals
/// form a tree, and the last tile under a node posts that node's total. A tile reads its earlier siblings at each
/// level: always the same sums, and no chain of waits longer than the tree is deep.
class TotalsTree {
 public:
  /// `monoid` must outlive the tree.
  TotalsTree(Recipe& recipe, const Monoid& monoid, const Index& rows, const Index& tiles);

  /// The workgroup's tile, counted over all rows.
  Index take_job(const Builder& k) const;
  /// Posts a tile's total, and gives all that comes before the tile. The whole workgroup calls it, once.
  Tuple before(const Builder& k, const Index& row, const Index& tile, const Tuple& total) const;

 private:
  Tuple look_back(const Builder& k, const Index& row, const Index& tile, const Tuple& total) const;
  Index slot(const Index& row, size_t level, const Index& node) const;
  void post(const Builder& k, Index slot, const Tuple& total, const Condition& guard) const;
  Tuple peek(const Builder& k, const Index& slot, const Condition& guard) const;
  Tuple await(const Builder& k, const Index& slot, const Condition& guard, const Tuple& seen) const;

  const Monoid& monoid_;
  Index jobs_;
  int fan_out_;
  std::vector<int64_t> spans_;  ///< The tiles under a node, by level.
  std::vector<Index> offsets_;
  Index nodes_;  ///< For each row.
  Memory memory_;
};

}  // namespace treadle::kernels
