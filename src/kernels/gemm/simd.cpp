#include "kernels/gemm/simd.h"

#include <algorithm>

#include "base/math.h"
#include "ir/simd.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels::gemm {
namespace {

/// A tile's sums, and one operand of its epilogue, stay near the first-level cache.
constexpr int64_t most_elements = 6400;

/// The narrowest panel that needs no more panels than `widest` does.
int64_t even_width(int64_t n, int64_t widest) { return round_up(ceil_div(n, ceil_div(n, widest)), 16); }

/// The rows of a tile that let all threads finish soonest. Each tile costs a few rows' time besides its own.
int64_t even_rows(int64_t m, int64_t width, int64_t tiles_across, int threads) {
  constexpr int64_t overhead_rows = 3;
  const auto time_of = [&](int64_t rows) {
    return ceil_div(ceil_div(m, rows) * tiles_across, threads) * (rows + overhead_rows);
  };
  const int64_t fewest = ceil_div(m, most_elements / width);
  int64_t best = ceil_div(m, fewest);
  for (int64_t tiles = fewest + 1; tiles <= std::min(fewest + threads, ceil_div(m, 6)); ++tiles) {
    if (time_of(ceil_div(m, tiles)) < time_of(best)) best = ceil_div(m, tiles);
  }
  return best;
}

}  // namespace

bool has_simd_product(DType dtype, const Capabilities& capabilities) {
  return capabilities.simd_loops && compute_type(dtype) == DType::f32;
}

std::vector<Config> simd_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints) {
  const auto bucket = [&](const Index& size) { return std::max<int64_t>(hints.bucket(size), 1); };
  const int64_t batch = bucket(sizes.batch);
  const int64_t m = bucket(sizes.m);
  const int64_t n = bucket(sizes.n);
  const int threads = capabilities.compute_units;
  // A thread takes neighbouring tiles, so this gives it its own part of the larger operand.
  const bool rows_first = m < n;
  const bool lacks_tiles = batch * ceil_div(m, 12) * ceil_div(n, 64) < threads;
  // A shallow product spends its time on the epilogue's memory, which is fetched ahead only along long rows.
  const bool is_shallow = m >= 96 && bucket(sizes.k) <= 256;
  const int best = lacks_tiles ? 32 : is_shallow ? 256 : 64;

  std::vector<Config> space;
  for (const int64_t widest : {best, 32, 64, 128, 256}) {
    const int64_t width = even_width(n, widest);
    const int64_t rows = even_rows(m, width, batch * ceil_div(n, width), threads);
    for (const bool order : {rows_first, !rows_first}) {
      Config config{{"m", static_cast<int>(rows)}, {"n", static_cast<int>(width)}, {"rows_first", order ? 1 : 0}};
      if (std::ranges::count(space, config) == 0) space.push_back(std::move(config));
    }
  }
  return space;
}

int fixed_panel_width(int64_t n) { return static_cast<int>(even_width(std::max<int64_t>(n, 1), 64)); }

std::vector<Config> fixed_width_configurations(const Sizes& sizes, const Capabilities& capabilities,
                                               sym::Hints& hints) {
  std::vector<Config> space = simd_configurations(sizes, capabilities, hints);
  std::erase_if(space,
                [&](const Config& config) { return config.at("n") != fixed_panel_width(hints.bucket(sizes.n)); });
  return space;
}

Panels pack_panels(Recipe& recipe, const Sizes& sizes, int width, const decltype(Source::load)& load) {
  const Strided packed = materialize(recipe, DType::f32, {sizes.batch, ceil_div(sizes.n, width), sizes.k, width},
                                     [&](const Builder& k, const Coordinates& at) {
                                       const Index n = at[1] * width + at[3];
                                       return load(k, at[0], n, at[2], in_tiled_range(n, sizes.n, width));
                                     });
  return {packed.memory, width,
          [=](const Index& batch, const Index& panel) { return packed.index({batch, panel, 0, 0}); }};
}

Input as_float32(Input input) {
  if (input.dtype != DType::f32) input.strided.reset();
  input.dtype = DType::f32;
  return input;
}

void build_simd_tiles(Recipe& recipe, const Sizes& sizes, const Store& store, const Config& config, TileSum sum) {
  const int rows = config.at("m");
  const int width = config.at("n");
  const bool rows_first = config.at("rows_first") != 0;
  Shape tiles{sizes.batch, ceil_div(sizes.m, rows), ceil_div(sizes.n, width)};
  if (rows_first) std::swap(tiles[1], tiles[2]);

  recipe.kernel("gemm", {sym::product(tiles), rows * width}, [&](const Builder& k) {
    const Coordinates tile = sym::unflatten(k.workgroup_index(), tiles);
    const Index& batch = tile[0];
    const Index& panel = tile[rows_first ? 1 : 2];
    const Index m = tile[rows_first ? 2 : 1] * rows + k.local_index() / width;
    const Index n = panel * width + k.local_index() % width;
    const Condition has_row = in_tiled_range(m, sizes.m, rows);
    store(k, batch, m, n, sum(k, batch, m, has_row, panel), has_row && in_tiled_range(n, sizes.n, width));
  });
}

void build_simd(Recipe& recipe, const Sizes& sizes, const Segments& a, const Panels& b, const Store& store,
                const Config& config) {
  const auto sum_segments = [&](const Builder& k, const Index& batch, const Index& m, const Condition& has_row,
                                const Index& panel) {
    const Variable sum = k.variable(k.value(DType::f32, 0));
    const Index first = b.start(b.matrix ? b.matrix(k, batch) : batch, panel);
    k.loop(a.count, [&](const Index& segment) {
      const Source::Address start = a.start(batch, m, segment);
      sum.set(ir::dot(sum.get(), a.length, {a.memory.in(k), start.index, a.step}, has_row && start.exists,
                      {b.memory.in(k), first + segment * a.length * b.step, b.step}, config.at("n")));
    });
    return sum.get();
  };
  build_simd_tiles(recipe, sizes, store, config, sum_segments);
}

}  // namespace treadle::kernels::gemm
