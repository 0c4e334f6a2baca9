#include <algorithm>

#include "base/math.h"
#include "ir/assembler.h"
#include "kernels/gemm/pipeline.h"

namespace treadle::kernels::gemm {
namespace {

/// An invocation takes its rows, and its columns, in groups of this many neighbours, which it reads as one vector.
constexpr int group = 4;

struct PlainTile {
  int m;
  int n;
  int own_m;  ///< The rows of one invocation's block.
  int own_n;

  int invocations() const { return m / own_m * (n / own_n); }
};

/// The place in the tile of element `i` of the block of invocation `position`, among `count` along that axis.
Index spread(const Index& position, int count, int i) { return (position + i / group * count) * group + i % group; }

void trace(const Builder& k, const Problem& problem, const PlainTile& tile, const TilePlace& place,
           const SharedTiles::Layout& a_layout, const SharedTiles::Layout& b_layout) {
  const Sizes& sizes = problem.sizes;
  const SharedTiles a(k, a_layout, problem.a,
                      {place.batch, place.m * tile.m, sizes.m, sizes.k, SharedTiles::Overhang::repeats});
  const SharedTiles b(k, b_layout, problem.b,
                      {place.batch, place.n * tile.n, sizes.n, sizes.k, SharedTiles::Overhang::repeats});

  const int across = tile.n / tile.own_n;
  // Each 32 invocations form a patch of 4 by 8, which reads the fewest different elements.
  const Coordinates at = sym::unflatten(k.local_index(), Shape{tile.m / tile.own_m / 4, across / 8, 4, 8});
  const auto row = [&](int i) { return spread(at[0] * 4 + at[2], tile.m / tile.own_m, i); };
  const auto column = [&](int j) { return spread(at[1] * 8 + at[3], across, j); };
  std::vector<Variable> sums(tile.own_m * tile.own_n);
  for (Variable& sum : sums) sum = k.variable(k.value(a_layout.dtype, 0));

  const auto unrolling = k.assembler().capabilities().slow_compiler ? kernel::LoopHint::none : kernel::LoopHint::unroll;
  run_pipeline(k, a, b, sizes.k, [&](const Index&, const Index& stage) {
    const auto add_products = [&](const Index& depth) {
      std::vector<Value> right(tile.own_n);
      for (int j = 0; j < tile.own_n; ++j) right[j] = b.memory().load(b.index(stage, column(j), depth));
      for (int i = 0; i < tile.own_m; ++i) {
        const Value left = a.memory().load(a.index(stage, row(i), depth));
        for (int j = 0; j < tile.own_n; ++j)
          sums[i * tile.own_n + j].set(fma(left, right[j], sums[i * tile.own_n + j].get()));
      }
    };
    k.loop(a_layout.depth, add_products, unrolling);
  });

  for (int i = 0; i < tile.own_m; ++i) {
    for (int j = 0; j < tile.own_n; ++j) {
      const Index m = place.m * tile.m + row(i);
      const Index n = place.n * tile.n + column(j);
      problem.store(k, place.batch, m, n, sums[i * tile.own_n + j].get(),
                    in_tiled_range(m, sizes.m, tile.m) && in_tiled_range(n, sizes.n, tile.n));
    }
  }
}

}  // namespace

std::vector<Config> plain_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints) {
  const int64_t m = hints.bucket(sizes.m);
  const int64_t n = hints.bucket(sizes.n);
  std::vector<PlainTile> tiles{{128, 128, 8, 8}, {128, 64, 8, 4}, {64, 64, 4, 4}, {32, 32, 4, 4}};
  if (bit_width(sizes.dtype) > 32) tiles.erase(tiles.begin(), tiles.begin() + 2);
  if (capabilities.slow_compiler) tiles = {tiles.back()};

  std::vector<Config> space;
  std::optional<size_t> best;
  for (const PlainTile& tile : tiles) {
    const int64_t count = hints.bucket(sizes.batch) * ceil_div(m, tile.m) * ceil_div(n, tile.n);
    const int parts = parts_to_fill(count, hints.bucket(sizes.k), capabilities);
    const bool is_full = m * 2 > tile.m && n * 2 > tile.n;
    if (!best && is_full && count * (tile.m <= 64 ? parts * 2 : 1) >= capabilities.compute_units) best = space.size();
    space.push_back({{"m", tile.m},
                     {"n", tile.n},
                     {"own_m", tile.own_m},
                     {"own_n", tile.own_n},
                     {"parts", parts},
                     {"depth", tile.own_m * tile.own_n >= 64 || capabilities.slow_compiler ? 8 : 16},
                     {"stages", 2},
                     {"resident", 2}});
  }
  std::swap(space.front(), space[best.value_or(space.size() - 1)]);
  return space;
}

void build_plain(Recipe& recipe, const Problem& problem, const Config& config) {
  const PlainTile tile{config.at("m"), config.at("n"), config.at("own_m"), config.at("own_n")};
  SharedTiles::Layout a{
      compute_type(problem.sizes.dtype), tile.m, config.at("depth"), config.at("stages"), false, group};
  const auto b_like = [&] { return SharedTiles::Layout{a.dtype, tile.n, a.depth, a.stages, false, group}; };
  const auto fits = [&] { return a.bytes() + b_like().bytes() <= recipe.capabilities().max_shared_bytes; };
  if (!fits()) a.depth = 8;
  if (!fits()) a.stages = 1;

  split_depth(recipe, problem, config.at("parts"), [&](const Problem& part) {
    const Index tiles = part.sizes.batch * ceil_div(part.sizes.m, tile.m) * ceil_div(part.sizes.n, tile.n);
    recipe.kernel(
        "gemm",
        {.workgroups = tiles, .workgroup_size = tile.invocations(), .resident_workgroups = config.at("resident")},
        [&](const Builder& k) {
          const TilePlace place = place_tile(k.workgroup_index(), part.sizes.batch, ceil_div(part.sizes.m, tile.m),
                                             ceil_div(part.sizes.n, tile.n), tile.n);
          k.when(part.needs(place.m, tile.m, place.n, tile.n), [&] { trace(k, part, tile, place, a, b_like()); });
        });
  });
}

}  // namespace treadle::kernels::gemm
