// An invocation reads the patch under its tile once, and reduces it an axis at a time, so that neighbouring outputs
// share their rows. The loops unroll once the window and strides are known. The unrolled variant's tile
// is one vector.
#include <algorithm>
#include <numeric>

#include "kernels/pool/tiling.h"

namespace treadle::kernels {
namespace {

class TileReducer {
 public:
  TileReducer(const Builder& k, const PoolProblem& problem, const PoolTiling& tiling, const Coordinates& first)
      : k_(k), problem_(problem), tiling_(tiling), first_(first), tap_(first) {}

  void run() {
    const std::vector<Value> totals = reduce(0, true);
    const Shape tile(tiling_.tile().begin(), tiling_.tile().end());
    for (size_t i = 0; i < totals.size(); ++i) {
      Coordinates at = sym::unflatten(i, tile);
      Condition exists = true;
      for (size_t axis = 0; axis < at.size(); ++axis)
        exists = exists && tiling_.has_output(axis, at[axis] += first_[axis]);
      problem_.write(k_, at, totals[i], exists);
    }
  }

 private:
  /// The tile's totals over this axis and those inside it, in row-major order.
  std::vector<Value> reduce(size_t axis, const Condition& inside) {
    if (axis == tap_.size()) return {problem_.read(k_, tap_, inside)};
    const PoolAxis& along = problem_.axes[axis];
    std::vector<Variable> totals(
        std::reduce(tiling_.tile().begin() + axis, tiling_.tile().end(), 1, std::multiplies()));
    for (Variable& total : totals) total = k_.variable(problem_.neutral(k_));

    for_each_step(axis, [&](const Index& step) {
      tap_[axis] = along.tap(first_[axis], 0) + step;
      const std::vector<Value> row = reduce(axis + 1, inside && is_inside(axis));
      for (int output = 0; output < tiling_.side(axis); ++output) {
        const Index offset = step - output * along.stride;
        k_.when(within(offset, along.span(1)) && equal(offset % along.dilation, 0),
                [&] { accumulate(std::span(totals).subspan(output * row.size()), row, equal(offset, 0)); });
      }
    });
    std::vector<Value> values;
    for (const Variable& total : totals) values.push_back(total.get());
    return values;
  }

  /// Counts along the patch. Where that stays a loop, a turn takes an aligned run, which can become one vector even
  /// though the window is unknown. Steps outside the patch belong to no output.
  void for_each_step(size_t axis, FunctionRef<void(const Index&)> visit) const {
    const PoolAxis& along = problem_.axes[axis];
    const Index span = along.span(tiling_.side(axis));
    int run = span.constant() ? 1 : std::min(aligned_run(axis), 4);
    while (!is_multiple(along.input, run)) run /= 2;
    const Index lead = round_up(along.pad_before, run) - along.pad_before;
    k_.unrolled(ceil_div(lead + span, run), [&](const Index& turn) {
      for (int i = 0; i < run; ++i) visit(turn * run + i - lead);
    });
  }

  /// A power of two that divides the distance between neighbouring tiles' patches in memory.
  int aligned_run(size_t axis) const {
    const int64_t tile_step = tiling_.side(axis) * problem_.axes[axis].stride.constant().value_or(1);
    return axis + 1 == tap_.size() ? static_cast<int>(std::gcd(tile_step, 16)) : 1;
  }

  void accumulate(std::span<const Variable> totals, std::span<const Value> row, const Condition& is_first) const {
    for (size_t i = 0; i < row.size(); ++i)
      totals[i].set(select(is_first, row[i], combine(problem_.reducer(), totals[i].get(), row[i])));
  }

  Condition is_inside(size_t axis) const {
    const PoolAxis& along = problem_.axes[axis];
    if (along.stays_inside(round_up(along.output, tiling_.side(axis))).always()) return true;
    return within_runs(tap_[axis], along.input, aligned_run(axis));
  }

  const Builder& k_;
  const PoolProblem& problem_;
  const PoolTiling& tiling_;
  const Coordinates& first_;
  Coordinates tap_;
};

void build_row_reuse(Recipe& recipe, const PoolProblem& problem, const Config& config) {
  const PoolTiling tiling(problem, recipe.capabilities(), config);
  tiling.for_each_tile(recipe, "pool_tiles", [&](const Builder& k, const Coordinates& first) {
    TileReducer(k, problem, tiling, first).run();
  });
}

/// The inputs under one window, gaps included.
Index window_extent(const PoolProblem& problem) {
  Index extent = 1;
  for (const PoolAxis& axis : problem.axes) extent *= axis.span(1);
  return extent;
}

Condition fits_in_registers(const PoolProblem& problem, const Capabilities& capabilities) {
  return !problem.finds_position() && window_extent(problem) <= largest_patch(capabilities);
}

Condition windows_overlap(const PoolProblem& problem) {
  Condition overlap = false;
  for (const PoolAxis& axis : problem.axes) overlap = overlap || axis.span(1) > axis.stride;
  return overlap;
}

}  // namespace

Condition has_small_window(const PoolProblem& problem, const Capabilities& capabilities) {
  return window_extent(problem) <= largest_patch(capabilities) / 2;
}

const Variant<PoolProblem> row_reuse_pool{
    .name = "row_reuse",
    .applies = fits_in_registers,
    .preferred =
        [](const PoolProblem& problem, const Capabilities& capabilities) {
          return has_small_window(problem, capabilities) && windows_overlap(problem);
        },
    .configurations = tile_configurations,
    .build = build_row_reuse,
};

const Variant<PoolProblem> unrolled_pool{
    .name = "unrolled",
    .applies = fits_in_registers,
    .preferred =
        [](const PoolProblem& problem, const Capabilities& capabilities) {
          // So few reads take less time than a second launch would.
          return has_small_window(problem, capabilities) ||
                 (!capabilities.simd_loops && problem.outputs() * window_extent(problem) <= 1 << 22);
        },
    .configurations = run_configurations,
    .build = build_row_reuse,
};

}  // namespace treadle::kernels
