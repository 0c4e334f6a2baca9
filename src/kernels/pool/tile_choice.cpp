#include <algorithm>
#include <array>

#include "base/math.h"
#include "kernels/pool/tiling.h"

namespace treadle::kernels {
namespace {

/// A tile's sides, from the innermost axis outwards.
using Sides = std::array<int, 3>;

constexpr int most_outputs = 32;
/// What an invocation should have on its way from memory to keep a GPU's bandwidth in use.
constexpr int enough_bytes = 32;

int area(const Sides& sides) { return sides[0] * sides[1] * sides[2]; }

class TileChooser {
 public:
  TileChooser(const PoolProblem& problem, const Capabilities& capabilities, sym::Hints& hints)
      : problem_(problem), capabilities_(capabilities), hints_(hints) {}

  size_t side_count() const { return std::min(problem_.axes.size(), Sides().size()); }
  bool fits(const Sides& sides) const {
    return area(sides) <= most_outputs && patch(sides) <= largest_patch(capabilities_);
  }

  /// As wide as one vector of inputs. A wider one would scatter the accesses of neighbouring invocations.
  int inner_side() const {
    const PoolAxis& along = axis(0);
    int side = channels_in_vector(problem_, capabilities_);
    if (along.slides()) {
      const int64_t step_bytes = byte_width(problem_.input.dtype) * hints_.fix(along.stride);
      side =
          static_cast<int>(floor_power_of_two(std::clamp<int64_t>(capabilities_.max_vector_bytes / step_bytes, 1, 8)));
    }
    while (side > 1 && !(is_multiple(along.output, side) && fits({side, 1, 1}) && fills_device({side, 1, 1}, 4)))
      side /= 2;
    return side;
  }

  Sides best() const {
    Sides sides{inner_side(), 1, 1};
    while (const auto larger = grown(sides)) sides = *larger;
    return sides;
  }

 private:
  const PoolAxis& axis(size_t from_innermost) const { return problem_.axes.rbegin()[from_innermost]; }

  /// The tile with the side doubled that saves the most reads, if that is worth its registers.
  std::optional<Sides> grown(const Sides& sides) const {
    const bool is_starved = !capabilities_.simd_loops && fresh_bytes(sides) < enough_bytes;
    double fewest_reads = reads_for_each_output(sides) * (is_starved ? 1.15 : capabilities_.simd_loops ? 0.95 : 0.85);
    std::optional<Sides> best;
    for (size_t side = 1; side < side_count(); ++side) {
      Sides larger = sides;
      larger[side] *= 2;
      if (!fits(larger) || reads_for_each_output(larger) >= fewest_reads || !fills_device(larger, 1)) continue;
      fewest_reads = reads_for_each_output(larger);
      best = larger;
    }
    return best;
  }

  /// Whether at least one part in `parts` of the invocations that the device wants remain.
  bool fills_device(const Sides& sides, int parts) const {
    if (capabilities_.simd_loops) return true;
    return hints_.decide(problem_.outputs() >= capabilities_.compute_units * 512 / parts * area(sides));
  }

  int64_t patch(const Sides& sides) const {
    Index inputs = 1;
    for (size_t i = 0; i < problem_.axes.size(); ++i) inputs *= axis(i).span(i < sides.size() ? sides[i] : 1);
    return hints_.fix(inputs);
  }

  /// Those that the tile does not share with its neighbours.
  int64_t fresh_bytes(const Sides& sides) const {
    Index inputs = area(sides);
    for (const PoolAxis& along : problem_.axes) inputs *= min(along.stride, along.window);
    return hints_.fix(inputs) * byte_width(problem_.input.dtype);
  }

  /// Outputs that overhang the tensor count as waste.
  double reads_for_each_output(const Sides& sides) const {
    double reads = static_cast<double>(patch(sides)) / area(sides);
    for (size_t i = 1; i < side_count(); ++i) {
      if (const auto size = axis(i).output.constant()) reads *= static_cast<double>(round_up(*size, sides[i])) / *size;
    }
    return reads;
  }

  const PoolProblem& problem_;
  const Capabilities& capabilities_;
  sym::Hints& hints_;
};

}  // namespace

std::vector<Config> run_configurations(const PoolProblem& problem, const Capabilities& capabilities,
                                       sym::Hints& hints) {
  return {{{"inner", TileChooser(problem, capabilities, hints).inner_side()}}};
}

std::vector<Config> tile_configurations(const PoolProblem& problem, const Capabilities& capabilities,
                                        sym::Hints& hints) {
  const TileChooser chooser(problem, capabilities, hints);
  const Sides best = chooser.best();
  std::vector<Sides> tiles{best};
  for (size_t side = 0; side < chooser.side_count(); ++side) {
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
