#include <algorithm>
#include <array>

#include "base/math.h"
#include "kernels/pool/tiling.h"

namespace treadle::kernels {
namespace {

/// A tile's sides, from the innermost axis outwards.
using Sides = std::array<int, 3>;

class TileChooser {
 public:
  TileChooser(const PoolProblem& problem, const Capabilities& capabilities, sym::Hints& hints)
      : problem_(problem), capabilities_(capabilities), hints_(hints), outputs_(hints.bucket(problem.outputs())) {}

  /// Grows the tile while that saves reads, fits in registers and leaves the device enough invocations.
  Sides best() const {
    Sides sides{inner_side(), 1, 1};
    const int64_t enough_tiles = capabilities_.simd_loops ? 0 : capabilities_.compute_units * 512;
    while (sides[0] > 1 && axis(0).slides() && outputs_ / sides[0] < enough_tiles) sides[0] /= 2;
    for (bool grew = true; grew;) {
      grew = false;
      for (size_t side = std::min(problem_.axes.size(), sides.size()); side-- > 1;) {
        Sides larger = sides;
        larger[side] *= 2;
        if (!fits(larger) || outputs_ / area(larger) < enough_tiles) continue;
        if (reads_for_each_output(larger) > worthwhile_ratio() * reads_for_each_output(sides)) continue;
        sides = larger;
        grew = true;
      }
    }
    return sides;
  }

  bool fits(const Sides& sides) const {
    const int most_outputs = 32;
    return area(sides) <= most_outputs && patch(sides) <= largest_patch;
  }

 private:
  static int area(const Sides& sides) { return sides[0] * sides[1] * sides[2]; }

  const PoolAxis& axis(size_t from_innermost) const { return problem_.axes.rbegin()[from_innermost]; }

  double worthwhile_ratio() const { return capabilities_.simd_loops ? 0.95 : 0.82; }

  int64_t patch(const Sides& sides) const {
    int64_t inputs = 1;
    for (size_t i = 0; i < problem_.axes.size(); ++i)
      inputs *= hints_.fix(axis(i).span(i < sides.size() ? sides[i] : 1));
    return inputs;
  }

  /// Counts the outputs that overhang the tensor as waste.
  double reads_for_each_output(const Sides& sides) const {
    double reads = static_cast<double>(patch(sides)) / area(sides);
    for (size_t i = 1; i < std::min(problem_.axes.size(), sides.size()); ++i) {
      if (const auto size = axis(i).output.constant()) reads *= static_cast<double>(round_up(*size, sides[i])) / *size;
    }
    return reads;
  }

  int inner_side() const {
    const PoolAxis& along = axis(0);
    int side = channels_in_vector(problem_, capabilities_);
    if (along.slides()) side = std::clamp(capabilities_.max_vector_bytes / byte_width(problem_.input.dtype), 1, 8);
    while (side > 1 && !fits({side, 1, 1})) side /= 2;
    return side;
  }

  const PoolProblem& problem_;
  const Capabilities& capabilities_;
  sym::Hints& hints_;
  int64_t outputs_;
};

}  // namespace

std::vector<Config> tile_configurations(const PoolProblem& problem, const Capabilities& capabilities,
                                        sym::Hints& hints) {
  const TileChooser chooser(problem, capabilities, hints);
  const Sides best = chooser.best();
  std::vector<Sides> tiles{best};
  for (size_t side = 0; side < std::min(problem.axes.size(), best.size()); ++side) {
    for (const int length : {best[side] / 2, best[side] * 2}) {
      Sides neighbour = best;
      neighbour[side] = length;
      if (length > 0 && chooser.fits(neighbour)) tiles.push_back(neighbour);
    }
  }
  std::vector<Config> space;
  for (const Sides& tile : tiles) space.push_back({{"inner", tile[0]}, {"middle", tile[1]}, {"outer", tile[2]}});
  return space;
}

}  // namespace treadle::kernels
