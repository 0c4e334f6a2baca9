#include "kernels/fft/schedule.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/fft/factors.h"

namespace treadle::kernels::fourier {
namespace {

/// Loads overlap arithmetic only between workgroups, so large ones are held to the registers that their points need.
int resident_workgroups(const TileShape& shape, const Lines& lines) {
  constexpr int64_t register_file = 65536;
  // Two transforms in a row keep their twiddles too.
  const bool is_twice = lines.between || shape.length != lines.length;
  const int64_t registers = std::max<int64_t>(shape.points_held() * byte_width(lines.dtype), is_twice ? 128 : 64);
  const bool is_plain = shape.invocations() >= 256 && is_power_of_two(shape.length);
  return is_plain ? static_cast<int>(register_file / (registers * shape.invocations())) : 0;
}

Condition has_line(const Lines& lines, const TileShape& shape, const Index& line) {
  return is_multiple(lines.count, shape.lines) || line < lines.count;
}

/// For each value of `share`, the one at minus its point.
std::vector<Complex> mirrors_of(const Share& share, Tile& tile, int64_t length) {
  std::vector<Place> opposite = share.places;
  for (Place& at : opposite) at.point = (length - at.point) % length;
  return tile.exchange(share, opposite);
}

Share between_transforms(const Builder& k, const Lines& lines, Tile& tile, const Index& first, const TileShape& shape,
                         Share share) {
  const std::vector<Complex> mirrors =
      lines.needs_mirrors_between ? mirrors_of(share, tile, lines.length) : share.values;
  for (size_t i = 0; i < share.places.size(); ++i) {
    const Index line = first + share.places[i].line;
    share.values[i] =
        lines.between(k, line, share.places[i].point, share.values[i], mirrors[i], has_line(lines, shape, line));
  }
  return share;
}

}  // namespace

std::vector<Config> tile_configurations(DType dtype, int64_t length, bool across, bool is_padded,
                                        const Capabilities& capabilities) {
  const auto config = [](int radix, int invocations, int run) {
    return Config{{"radix", radix}, {"invocations", invocations}, {"run", run}};
  };
  if (capabilities.simd_loops) return {config(8, 512, 16), config(4, 1024, 32)};
  if (capabilities.slow_compiler) return {config(4, 64, 4), config(8, 128, 8)};
  if (dtype == DType::f64) return {config(8, 128, length > 512 ? 4 : 8), config(16, 128, 8)};
  // Larger butterflies cost registers, and pay where they save an exchange that memory does not hide.
  const bool saves_a_stage = balanced_factors(length, 32).size() < balanced_factors(length, 16).size();
  const int radix = saves_a_stage && (length > 4096 || (across && (is_padded || length > 512))) ? 32 : 16;
  const int other_radix = radix == 16 ? 32 : 16;
  if (!across) {
    // A team that is no multiple of a subgroup wastes fewer lanes in a larger workgroup.
    const bool is_ragged = !is_power_of_two(length) && !is_padded && radix == 16 && prime_factors(length).front() <= 13;
    return {config(radix, is_ragged ? 256 : 128, 16), config(other_radix, 64, 16),
            config(radix, is_ragged ? 128 : 256, 16), config(8, 256, 16)};
  }
  const int run = length > 1024 ? 4 : length > 256 ? 8 : 16;
  return {config(radix, 128, run), config(other_radix, 128, run), config(32, 128, run * 2), config(16, 128, run / 2)};
}

TileShape shape_tile(Recipe& recipe, const Lines& lines, int64_t length, const Config& config) {
  const Capabilities& capabilities = recipe.capabilities();
  const bool across = lines.reads_across || lines.writes_across || capabilities.simd_loops;
  // Along a short line, it takes a team of several to touch whole sectors.
  const int64_t radix =
      across ? config.at("radix") : std::clamp<int64_t>(length / lines_in_a_sector(lines.dtype), 4, config.at("radix"));
  TileShape shape = shape_for_line(length, radix, capabilities);
  shape.planar = capabilities.simd_loops;
  shape.reads_across = lines.reads_across || shape.planar;
  shape.writes_across = lines.writes_across || shape.planar;

  const int64_t wanted = std::max<int64_t>(config.at("invocations") / shape.team, across ? config.at("run") : 1);
  const int64_t room =
      std::min(tile_capacity(lines.dtype, capabilities) / length, capabilities.max_workgroup_size / shape.team);
  const int64_t needed = ceil_power_of_two(recipe.hints().bucket(lines.count));
  shape.lines = floor_power_of_two(std::max<int64_t>(std::min({wanted, room, needed}), 1));
  while (byte_size(lines.dtype, 2 * shape.pitch() * shape.lines) > capabilities.max_shared_bytes) shape.lines /= 2;
  return shape;
}

void for_each_tile(Recipe& recipe, const Lines& lines, const TileShape& shape, const Twiddles& twiddles,
                   FunctionRef<void(const Builder&, Tile&, const Index&)> body) {
  const ir::LaunchShape launch{.workgroups = ceil_div(lines.count, shape.lines),
                               .workgroup_size = shape.invocations(),
                               .resident_workgroups = resident_workgroups(shape, lines)};
  recipe.kernel("fft", launch, [&](const Builder& k) {
    Tile tile(k, lines.dtype, shape, twiddles);
    body(k, tile, k.workgroup_index() * shape.lines);
  });
}

void transform_tiles(Recipe& recipe, const Lines& lines, const TileShape& shape, const Twiddles& twiddles) {
  for_each_tile(recipe, lines, shape, twiddles, [&](const Builder& k, Tile& tile, const Index& first) {
    Share share = tile.transform(load_share(k, lines, tile, first, shape));
    if (lines.between) share = tile.transform(between_transforms(k, lines, tile, first, shape, std::move(share)));
    store_share(k, lines, tile, first, shape, share);
  });
}

Share load_share(const Builder& k, const Lines& lines, const Tile& tile, const Index& first, const TileShape& shape) {
  Share share{tile.first_places()};
  for (const Place& at : share.places)
    share.values.push_back(lines.load(k, first + at.line, at.point, has_line(lines, shape, first + at.line)));
  return share;
}

void store_share(const Builder& k, const Lines& lines, Tile& tile, const Index& first, const TileShape& shape,
                 const Share& share) {
  const std::vector<Complex> mirrors =
      lines.store_mirrored ? mirrors_of(share, tile, lines.length) : std::vector<Complex>();
  for (size_t i = 0; i < share.places.size(); ++i) {
    const Place& at = share.places[i];
    const Condition guard = at.owned && has_line(lines, shape, first + at.line);
    if (lines.store_mirrored) {
      lines.store_mirrored(k, first + at.line, at.point, share.values[i], mirrors[i], guard);
    } else {
      lines.store(k, first + at.line, at.point, share.values[i], guard);
    }
  }
}

}  // namespace treadle::kernels::fourier
