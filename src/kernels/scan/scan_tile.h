#pragma once

#include "kernels/scan/scan.h"

namespace treadle::kernels {

/// How a team of invocations covers a piece of a row. Each subgroup takes a stretch of it in `rounds`, in each of which
/// a lane takes a `run` of neighbours. Accesses are then coalesced vectors with no trip through shared memory.
struct ScanTileShape {
  static constexpr int workgroup_size = 256;

  int team;
  int rounds;
  int run;

  /// The smallest that covers a row, or else the largest with `items` for each invocation.
  static ScanTileShape fitting(Recipe& recipe, const ScanProblem& problem, int items);
  /// As many elements as an invocation's registers hold with ease.
  static int most_items(const ScanProblem& problem, const Capabilities& capabilities);

  int size() const { return team * rounds * run; }
};

/// A tile in registers. Making one loads and scans it.
class ScanTile {
 public:
  ScanTile(const Builder& k, const ScanProblem& problem, const ScanTileShape& shape, Index row, const Index& tile);

  /// Past the end of a row, it is of no use.
  const Tuple& total() const { return team_.total; }
  /// `carry` is all that comes before the tile.
  void store(const Tuple& carry) const;

 private:
  struct Element {
    Index place;
    Condition exists;
    Tuple running;  ///< Within the subgroup's stretch.
  };

  void load();

  const Builder& k_;
  const ScanProblem& problem_;
  Index row_;
  /// Set where a row may end inside a run. The tiles before its last then take a path of their own, with no guards.
  std::optional<Condition> is_whole_;
  std::vector<Element> elements_;
  Prefix team_;
};

}  // namespace treadle::kernels
