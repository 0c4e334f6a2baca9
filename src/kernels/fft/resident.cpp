#include "kernels/fft/bluestein.h"
#include "kernels/fft/schedule.h"

namespace treadle::kernels::fourier {
namespace {

void build_direct(Recipe& recipe, const Lines& lines, const Config& config) {
  const TileShape shape = shape_tile(recipe, lines, lines.length, config);
  const Twiddles twiddles(recipe, lines.dtype, shape.twiddles());
  transform_tiles(recipe, lines, shape, twiddles);
}

/// Both transforms of the convolution happen on chip, so memory is read and written once.
void build_convolved(Recipe& recipe, const Lines& lines, const Config& config) {
  const Bluestein bluestein(recipe, lines, [&](const Lines& filter) { build_direct(recipe, filter, config); });
  const Lines padded = bluestein.padded();
  const TileShape shape = shape_tile(recipe, padded, padded.length, config);
  const Twiddles twiddles(recipe, lines.dtype, shape.twiddles());
  for_each_tile(recipe, lines, shape, twiddles, [&](const Builder& k, Tile& tile, const Index& first) {
    Share share = tile.transform(load_share(k, padded, tile, first, shape));
    for (size_t i = 0; i < share.places.size(); ++i)
      share.values[i] = bluestein.filter(k, share.places[i].point, share.values[i], true);
    share = tile.transform(std::move(share));

    Share result;
    for (size_t i = 0; i < share.places.size(); ++i) {
      const Place& at = share.places[i];
      const Condition inside = at.point < lines.length;
      if (inside.never()) continue;
      result.places.push_back({at.line, at.point, at.owned && inside});
      result.values.push_back(bluestein.finish(k, at.point, share.values[i], inside));
    }
    store_share(k, lines, tile, first, shape, result);
  });
}

bool is_strided(const Lines& lines) { return lines.reads_across || lines.writes_across; }

}  // namespace

const Variant<Lines> resident_fft{
    .name = "resident",
    .applies = [](const Lines& lines, const Capabilities& capabilities) -> Condition {
      return working_length(lines.dtype, lines.length, capabilities) <= tile_capacity(lines.dtype, capabilities);
    },
    .preferred = [](const Lines& lines, const Capabilities& capabilities) -> Condition {
      const int64_t length = working_length(lines.dtype, lines.length, capabilities);
      if (capabilities.simd_loops) return length <= 1024;
      const int64_t together = is_strided(lines) ? lines_in_a_sector(lines.dtype) : 1;
      const int radix =
          tile_configurations(lines.dtype, length, together > 1, length != lines.length, capabilities)[0].at("radix");
      if (shape_for_line(length, radix, capabilities).team * together > capabilities.max_workgroup_size) return false;
      // A few long lines would leave most of the device idle.
      return length * together <= tile_capacity(lines.dtype, capabilities) &&
             (length <= 4096 || lines.count * 4 >= capabilities.compute_units);
    },
    .configurations =
        [](const Lines& lines, const Capabilities& capabilities, sym::Hints&) {
          const int64_t length = working_length(lines.dtype, lines.length, capabilities);
          return tile_configurations(lines.dtype, length, is_strided(lines), length != lines.length, capabilities);
        },
    .build =
        [](Recipe& recipe, const Lines& lines, const Config& config) {
          const bool is_direct = working_length(lines.dtype, lines.length, recipe.capabilities()) == lines.length;
          (is_direct ? build_direct : build_convolved)(recipe, lines, config);
        },
};

}  // namespace treadle::kernels::fourier
