#pragma once

#include <span>

#include "kernels/fragments.h"
#include "kernels/gemm/gemm.h"

// Products of 16-bit types whose fragments are built straight from global memory, on devices with
// `known_fragment_layout`. Nothing waits at a barrier until the end, so a small product takes few trips to memory.
namespace treadle::kernels::gemm {

struct UnstagedSchedule {
  static constexpr int side = 16;  ///< Of a fragment.
  static constexpr int subgroup_width = 32;

  int m;  ///< Of a subgroup's tile, as is `n`.
  int n;
  int across;   ///< A workgroup's tiles, side by side.
  int sharers;  ///< Subgroups that take turns along the depth of a tile.

  static kernel::MatrixShape shape(DType dtype) { return {side, side, side, dtype}; }
  static bool runs_on(const Capabilities& capabilities, DType dtype);
  static UnstagedSchedule from(const Config& config);
  Config to_config() const;

  int bands() const { return m / side; }
  int panels() const { return n / side; }
  Shape grid(const Sizes& sizes) const;
  ir::LaunchShape launch(const Sizes& sizes) const;
};

/// A subgroup's tile. The depth and the columns of its fragments are permuted, so that a lane holds neighbours.
class UnstagedTile {
 public:
  static constexpr int lane_elements =
      UnstagedSchedule::side * UnstagedSchedule::side / UnstagedSchedule::subgroup_width;
  using Element = FunctionRef<Value(const Index& outer, const Index& depth)>;

  /// The depth is taken a `stretch` of whole fragments at a time.
  UnstagedTile(const Builder& k, const Sizes& sizes, const UnstagedSchedule& schedule, int stretch);

  const Index& batch() const { return batch_; }
  int steps() const { return stretch_ / UnstagedSchedule::side; }

  /// Visits the first depth of each stretch that falls to this subgroup.
  void for_each_stretch(FunctionRef<void(const Index& first)> visit, kernel::LoopHint hint) const;
  /// Rows past the end repeat the last.
  Value left(DType dtype, int band, const Index& first, int step, Element element) const;
  /// Columns past the last fragment repeat that one's.
  Value right(DType dtype, int panel, const Index& first, int step, Element element) const;
  Index column_of_sum(int panel, int element) const;

  /// `sums` go by band, panel and element.
  void finish(std::span<const Value> sums, const Store& store) const;

 private:
  ir::FragmentPosition position(kernel::FragmentRole role, int element) const;
  Index depth_of(const Index& first, int step, const Index& position) const;
  Index column_of(int panel, const Index& position) const;
  void store_fragment(const Index& fragment, FunctionRef<Value(int element)> total, const Store& store) const;

  const Builder& k_;
  Sizes sizes_;
  UnstagedSchedule schedule_;
  int stretch_;
  Index sharer_;
  Index batch_;
  Index first_row_;
  Index first_column_;
};

/// Whether the product is so small that the tiled schedules would mostly wait.
Condition suits_unstaged(const Sizes& sizes, const Capabilities& capabilities);
std::vector<Config> unstaged_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints);
void build_unstaged(Recipe& recipe, const Problem& problem, const Config& config);

}  // namespace treadle::kernels::gemm
