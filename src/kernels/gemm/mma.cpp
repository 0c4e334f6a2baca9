#include <algorithm>

#include "base/math.h"
#include "kernels/fragments.h"
#include "kernels/gemm/pipeline.h"
#include "kernels/registers.h"

namespace treadle::kernels::gemm {
namespace {

using kernel::FragmentRole;
using kernel::MatrixShape;

/// A workgroup's tile, shared out among a grid of subgroups.
struct Tile {
  int m;
  int n;
  int subgroups_m;
  int subgroups_n;
  int depth_bytes;

  int subgroups() const { return subgroups_m * subgroups_n; }
};

/// Where this shape exists, matrix units multiply float64 as fast as ordinary ones can multiply float32 at best, and
/// come much closer to that peak. So float32 products use them, and round their sums once.
constexpr MatrixShape full_rate_doubles{16, 16, 8, DType::f64, DType::f64};

/// The padding spreads a fragment's lines over the banks.
SharedTiles::Layout layout_of(DType dtype, int outer, const Tile& tile, int stages, bool along_depth) {
  const int padding = dtype == DType::f32 && !along_depth ? 8 : std::max(run_length(dtype), 4);
  return {dtype, outer, tile.depth_bytes / byte_width(dtype), stages, along_depth, padding};
}

int64_t shared_bytes(DType dtype, const Tile& tile, const MatrixShape& shape, int stages) {
  int64_t bytes = byte_size(shape.accumulator, int64_t{tile.subgroups()} * shape.m * shape.n);
  for (const int outer : {tile.m, tile.n}) {
    bytes += std::max(layout_of(dtype, outer, tile, stages, true).bytes(),
                      layout_of(dtype, outer, tile, stages, false).bytes());
  }
  return bytes;
}

class MmaKernel {
 public:
  MmaKernel(const Builder& k, const Problem& problem, const Tile& tile, const MatrixShape& shape)
      : k_(k),
        problem_(problem),
        sizes_(problem.sizes),
        tile_(tile),
        shape_(shape),
        place_(place_tile(k.workgroup_index(), sizes_.batch, ceil_div(sizes_.m, tile.m), ceil_div(sizes_.n, tile.n),
                          tile.n)),
        down_(tile.m / tile.subgroups_m / shape.m),
        across_(tile.n / tile.subgroups_n / shape.n),
        sums_(down_ * across_) {
    for (Variable& sum : sums_) sum = k.variable(fill_accumulator(k, shape, 0));
  }

  Condition is_needed() const { return problem_.needs(place_.m, tile_.m, place_.n, tile_.n); }

  void accumulate(int stages) const {
    if (is_in_place()) start_from_minuend();
    const SharedTiles a(k_, layout_of(sizes_.dtype, tile_.m, tile_, stages, problem_.a.along_depth), problem_.a,
                        {place_.batch, place_.m * tile_.m, sizes_.m, sizes_.k, SharedTiles::Overhang::repeats});
    const SharedTiles b(k_, layout_of(sizes_.dtype, tile_.n, tile_, stages, problem_.b.along_depth), problem_.b,
                        {place_.batch, place_.n * tile_.n, sizes_.n, sizes_.k, SharedTiles::Overhang::repeats});
    run_pipeline(k_, a, b, sizes_.k, [&](const Index&, const Index& stage) {
      for (int depth = 0; depth < a.layout().depth; depth += shape_.k) {
        std::vector<Value> right(across_);
        for (int j = 0; j < across_; ++j) right[j] = load(FragmentRole::b, b, b.index(stage, column(j), depth));
        for (int i = 0; i < down_; ++i) {
          const Value left = load(FragmentRole::a, a, a.index(stage, row(i), depth));
          for (int j = 0; j < across_; ++j)
            sums_[i * across_ + j].set(mma(left, right[j], sums_[i * across_ + j].get()));
        }
      }
    });
  }

  /// Each fragment passes through shared memory, which hands every lane a run of neighbours whatever the layout was.
  void finish() const {
    if (is_in_place()) return store_difference();
    const int elements = shape_.m * shape_.n;
    const int per_lane = elements / k_.subgroup_width();
    const Buffer staging = k_.shared(shape_.accumulator, tile_.subgroups() * elements);
    const Index own = k_.subgroup_index() * elements;
    for (int fragment = 0; fragment < down_ * across_; ++fragment) {
      store_accumulator(staging, own, shape_.n, sums_[fragment].get());
      k_.subgroup_barrier();
      for (int i = 0; i < per_lane; ++i) {
        const Index element = k_.lane_index() * per_lane + i;
        const Index m = place_.m * tile_.m + row(fragment / across_) + element / shape_.n;
        const Index n = place_.n * tile_.n + column(fragment % across_) + element % shape_.n;
        problem_.store(k_, place_.batch, m, n, cast(staging.load(own + element), compute_type(sizes_.dtype)),
                       in_tiled_range(m, sizes_.m, tile_.m) && in_tiled_range(n, sizes_.n, tile_.n));
      }
      k_.subgroup_barrier();
    }
  }

 private:
  bool is_in_place() const { return problem_.minuend && k_.assembler().capabilities().known_fragment_layout; }
  ir::Type sum_type() const { return ir::Type::fragment(shape_, FragmentRole::accumulator, k_.subgroup_width()); }

  /// Both elements of a pair get one guard, so that they move together.
  Source::Address place_in_minuend(int fragment, int element) const {
    const ir::FragmentPosition pair = ir::fragment_position(sum_type(), k_.lane_index(), element / 2 * 2);
    const Index m = place_.m * tile_.m + row(fragment / across_) + pair.row;
    const Index n = place_.n * tile_.n + column(fragment % across_) + pair.column;
    return {problem_.minuend->index(place_.batch, m, n) + element % 2,
            in_tiled_range(m, sizes_.m, tile_.m) && in_tiled_range(n, sizes_.n, tile_.n)};
  }

  /// These loads wait alongside those of the operands, where an epilogue's would wait one after another.
  void start_from_minuend() const {
    for (int fragment = 0; fragment < down_ * across_; ++fragment) {
      sums_[fragment].set(make_fragment(sum_type(), [&](int element) {
        const auto [index, exists] = place_in_minuend(fragment, element);
        return -problem_.minuend->memory.in(k_).load(index, exists);
      }));
    }
  }

  void store_difference() const {
    for (int fragment = 0; fragment < down_ * across_; ++fragment) {
      const Value sum = sums_[fragment].get();
      for (int i = 0; i < sum.lanes(); ++i) {
        const auto [index, exists] = place_in_minuend(fragment, i);
        problem_.minuend->memory.in(k_).store(index, 0 - sum[i], exists);
      }
    }
  }

  Value load(FragmentRole role, const SharedTiles& tiles, const Index& index) const {
    const MatrixShape stored{shape_.m, shape_.n, shape_.k, sizes_.dtype, compute_type(sizes_.dtype)};
    Value fragment = load_fragment(stored, role, tiles.memory(), index, tiles.layout().stride(),
                                   tiles.layout().along_depth == (role == FragmentRole::b));
    if (stored == shape_) return fragment;
    return make_fragment(ir::Type::fragment(shape_, role, k_.subgroup_width()), [&](int i) { return fragment[i]; });
  }

  Index row(int fragment) const { return (k_.subgroup_index() / tile_.subgroups_n * down_ + fragment) * shape_.m; }
  Index column(int fragment) const { return (k_.subgroup_index() % tile_.subgroups_n * across_ + fragment) * shape_.n; }

  const Builder& k_;
  const Problem& problem_;
  const Sizes& sizes_;
  Tile tile_;
  MatrixShape shape_;
  TilePlace place_;
  int down_;
  int across_;
  std::vector<Variable> sums_;
};

int words_of_sums(const Tile& tile, const MatrixShape& shape, const Capabilities& capabilities) {
  return tile.m * tile.n / tile.subgroups() / capabilities.subgroup_width * byte_width(shape.accumulator) / 4;
}

/// The workgroups that a compute unit's registers hold.
int resident_for(const Tile& tile, const MatrixShape& shape, const Capabilities& capabilities) {
  return words_of_sums(tile, shape, capabilities) * tile.subgroups() > 512 ? 1 : 2;
}

/// As deep a pipeline as leaves room for all of those. 0 if the tile does not fit at all.
int stages_for(DType dtype, const Tile& tile, const MatrixShape& shape, const Capabilities& capabilities) {
  const int resident = resident_for(tile, shape, capabilities);
  int stages = capabilities.async_copy ? 4 : 1;
  while (stages > 2 && shared_bytes(dtype, tile, shape, stages) * resident > capabilities.max_shared_bytes) --stages;
  while (stages > 0 && shared_bytes(dtype, tile, shape, stages) > capabilities.max_shared_bytes) --stages;
  return stages;
}

/// From large to small.
std::vector<Tile> mma_tiles(const MatrixShape& shape, int64_t depth_bytes, bool has_whole_columns,
                            const Capabilities& capabilities) {
  const int deep = depth_bytes >= 256 ? 128 : 64;
  if (capabilities.slow_compiler) return {{2 * shape.m, 2 * shape.n, 2, 2, 2 * shape.k * byte_width(shape.input)}};
  if (shape == full_rate_doubles) {
    return {{128, 64, 2, 2, deep}, {128, 128, 2, 4, deep}, {128, 64, 2, 2, 64}, {128, 64, 4, 2, deep},
            {64, 64, 2, 2, deep},  {64, 32, 2, 2, deep},   {32, 32, 2, 2, deep}};
  }
  // Through registers only one block is in flight, so depth and more workgroups hide more latency than a second stage.
  if (!capabilities.async_copy) {
    const auto at_most = [&](int bytes) { return static_cast<int>(std::clamp<int64_t>(depth_bytes / 2, 64, bytes)); };
    // Fewer subgroups read fewer fragments, but have no registers left for the guards of ragged columns.
    return {{128, 128, 2, has_whole_columns && has_many_registers(capabilities) ? 2 : 4, deep},
            {128, 64, 2, 2, deep},
            {64, 64, 2, 2, at_most(256)},
            {128, 32, 4, 1, deep},
            {32, 32, 2, 2, at_most(512)}};
  }
  return {{128, 128, 2, 4, 64}, {128, 64, 2, 2, 64}, {64, 64, 2, 2, deep}, {128, 32, 4, 1, 64}, {32, 32, 2, 2, deep}};
}

}  // namespace

std::optional<MatrixShape> matrix_shape_for(const Sizes& sizes, const Capabilities& capabilities) {
  if (sizes.dtype == DType::f32 && !sizes.tf32)
    return std::ranges::count(capabilities.matrix_shapes, full_rate_doubles) != 0 ? std::optional(full_rate_doubles)
                                                                                  : std::nullopt;
  std::optional<MatrixShape> best;
  for (const MatrixShape& shape : capabilities.matrix_shapes) {
    const bool serves = shape.input == sizes.dtype && shape.accumulator == compute_type(sizes.dtype) &&
                        std::max(shape.m, shape.n) <= 16 && shape.k * byte_width(shape.input) <= 64 &&
                        shape.m * shape.n >= capabilities.subgroup_width;
    if (serves && (!best || shape.m * shape.n * shape.k > best->m * best->n * best->k)) best = shape;
  }
  return best;
}

std::vector<Config> mma_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints) {
  const MatrixShape shape = *matrix_shape_for(sizes, capabilities);
  const int64_t m = hints.bucket(sizes.m);
  const int64_t n = hints.bucket(sizes.n);
  const int64_t depth_bytes = ceil_power_of_two(hints.bucket(sizes.k) * byte_width(sizes.dtype));

  std::vector<Config> space;
  std::optional<size_t> best;
  double best_time = 0;
  for (Tile tile : mma_tiles(shape, depth_bytes, is_multiple(sizes.n, 128), capabilities)) {
    while (tile.depth_bytes > 64 && stages_for(sizes.dtype, tile, shape, capabilities) == 0) tile.depth_bytes /= 2;
    const int stages = stages_for(sizes.dtype, tile, shape, capabilities);
    if (tile.m > 32 &&
        (stages == 0 || words_of_sums(tile, shape, capabilities) > (has_many_registers(capabilities) ? 128 : 64) ||
         tile.subgroups() * capabilities.subgroup_width > capabilities.max_workgroup_size))
      continue;
    const int64_t count = hints.bucket(sizes.batch) * ceil_div(m, tile.m) * ceil_div(n, tile.n);
    const double time =
        static_cast<double>(ceil_div(count, capabilities.compute_units)) * (tile.m * tile.n + 4 * (tile.m + tile.n));
    // Doubles are bound by their products at any tile size, so a smaller tile wins if it shares them out more evenly.
    const bool is_better = !best || (shape == full_rate_doubles && time < 0.92 * best_time);
    if (is_better && m * 2 > tile.m && n * 2 > tile.n && count >= capabilities.compute_units) {
      best = space.size();
      best_time = time;
    }
    // Adding up parts takes a launch, which costs most where kernels cannot overlap.
    const int64_t splittable = hints.bucket(sizes.k) / (capabilities.async_copy ? 2 : 6);
    space.push_back({{"m", tile.m},
                     {"n", tile.n},
                     {"subgroups_m", tile.subgroups_m},
                     {"subgroups_n", tile.subgroups_n},
                     {"depth_bytes", tile.depth_bytes},
                     {"stages", std::max(stages, 1)},
                     {"parts", parts_to_fill(count, splittable, capabilities)}});
  }
  std::swap(space.front(), space[best.value_or(space.size() - 1)]);
  return space;
}

void build_mma(Recipe& recipe, const Problem& problem, const Config& config) {
  const Tile tile{config.at("m"), config.at("n"), config.at("subgroups_m"), config.at("subgroups_n"),
                  config.at("depth_bytes")};
  const MatrixShape shape = *matrix_shape_for(problem.sizes, recipe.capabilities());
  split_depth(recipe, problem, config.at("parts"), [&](const Problem& part) {
    const Index tiles = part.sizes.batch * ceil_div(part.sizes.m, tile.m) * ceil_div(part.sizes.n, tile.n);
    const ir::LaunchShape launch{.workgroups = tiles,
                                 .workgroup_size = tile.subgroups() * recipe.capabilities().subgroup_width,
                                 .resident_workgroups = resident_for(tile, shape, recipe.capabilities())};
    recipe.kernel("gemm_mma", launch, [&](const Builder& k) {
      const MmaKernel kernel(k, part, tile, shape);
      k.when(kernel.is_needed(), [&] {
        kernel.accumulate(config.at("stages"));
        kernel.finish();
      });
    });
  });
}

}  // namespace treadle::kernels::gemm
