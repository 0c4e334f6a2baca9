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
  /// Each lane of a subgroup reads `breadth` siblings. `monoid` must outlive the tree.
  TotalsTree(Recipe& recipe, const Monoid& monoid, const Index& rows, const Index& tiles, int breadth);

  /// Numbers `count` workgroups. One may ask what comes before a tile if none with a higher number posts any of that.
  Index take_job(const Builder& k, const Index& count) const;
  /// The whole workgroup calls each of these, at most once.
  void post(const Builder& k, const Index& row, const Index& tile, const Tuple& total) const;
  Tuple before(const Builder& k, const Index& row, const Index& tile) const;

 private:
  struct Sibling {
    Index slot;
    Condition is_earlier;
    Tuple seen;  ///< Its words, a moment ago.
  };

  void post_from(const Builder& k, const Index& row, const Index& tile, size_t level, const Tuple& total) const;
  std::vector<Sibling> siblings_of(const Builder& k, const Index& row, const Index& tile, size_t level) const;
  Tuple sum_of(const Builder& k, const std::vector<Sibling>& siblings) const;
  Index slot(const Index& row, size_t level, const Index& node) const;
  void write(const Builder& k, Index slot, const Tuple& total, const Condition& guard) const;
  Tuple peek(const Builder& k, const Index& slot, const Condition& guard) const;
  std::vector<Tuple> await(const Builder& k, const std::vector<Sibling>& siblings) const;

  const Monoid& monoid_;
  int pitch_;  ///< In words, from one node to the next.
  int lanes_;
  int breadth_;
  std::vector<int64_t> spans_;  ///< The tiles under a node, by level.
  std::vector<Index> offsets_;
  Index nodes_;  ///< For each row.
  Memory memory_;
};

}  // namespace treadle::kernels
