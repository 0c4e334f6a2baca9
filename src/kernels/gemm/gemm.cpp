#include "kernels/gemm/gemm.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels::gemm {
namespace {

/// `source`, with the parts of its depth counted as further batches.
Source in_parts(const Source& source, int parts, const Index& part_depth, const Index& whole_depth) {
  const auto depth_of = [=](const Index& batch, const Index& depth) { return batch % parts * part_depth + depth; };
  const auto exists = [=](const Index& depth) {
    return part_depth * parts == whole_depth ? true : depth < whole_depth;
  };
  Source result = source;
  result.load = [=](const Builder& k, const Index& batch, const Index& outer, const Index& depth,
                    const Condition& guard) {
    return source.load(k, batch / parts, outer, depth_of(batch, depth), guard && exists(depth_of(batch, depth)));
  };
  result.address = [=](const Index& batch, const Index& outer, const Index& depth) {
    const Source::Address address = source.address(batch / parts, outer, depth_of(batch, depth));
    return Source::Address{address.index, address.exists && exists(depth_of(batch, depth))};
  };
  return result;
}

/// The last patch is narrower than `width`.
TilePlace in_uneven_patches(const Index& tile, const Index& batch, const Index& tiles_m, int64_t tiles_n,
                            int64_t width) {
  const Coordinates at = sym::unflatten(tile, Shape{batch, tiles_m * tiles_n});
  const Index patch = at[1] / (tiles_m * width);
  const Index within = at[1] % (tiles_m * width);
  const Condition is_last = patch >= tiles_n / width;
  const int64_t rest = tiles_n % width;
  return {at[0], min(select(is_last, within / rest, within / width), tiles_m - 1),
          min(patch * width + select(is_last, within % rest, within % width), tiles_n - 1)};
}

}  // namespace

Source Source::in_memory(const Memory& memory, bool along_depth, decltype(address) address) {
  const auto load = [=](const Builder& k, const Index& batch, const Index& outer, const Index& depth,
                        const Condition& guard) {
    const Address at = address(batch, outer, depth);
    return widen(memory.in(k).load(at.index, guard && at.exists));
  };
  return {along_depth, load, memory, std::move(address)};
}

void split_depth(Recipe& recipe, const Problem& problem, int parts, FunctionRef<void(const Problem&)> build) {
  if (parts == 1) return build(problem);
  const Index& depth = problem.sizes.k;
  add_parts(
      recipe, problem.sizes, problem.store, parts, round_up(ceil_div(depth, parts), 32),
      [&](const Sizes& part, const Store& store) {
        build({part, in_parts(problem.a, parts, part.k, depth), in_parts(problem.b, parts, part.k, depth), store});
      });
}

void add_parts(Recipe& recipe, const Sizes& whole, const Store& store, int parts, const Index& part_depth,
               FunctionRef<void(const Sizes&, const Store&)> build) {
  if (parts == 1) return build(whole, store);
  const Strided partials =
      recipe.scratch(compute_type(whole.dtype), {whole.batch * parts, whole.m, whole.n}, {0, 1, 2});
  build({whole.batch * parts, whole.m, whole.n, part_depth, whole.dtype, whole.tf32},
        [&](const Builder& k, const Index& batch, const Index& m, const Index& n, const Value& value,
            const Condition& guard) { partials.memory.in(k).store(partials.index({batch, m, n}), value, guard); });
  for_each_element(recipe, "add_parts", {whole.batch, whole.m, whole.n}, {0, 1, 2}, partials.memory.dtype,
                   [&](const Builder& k, const Coordinates& at) {
                     const auto part = [&](int i) {
                       return partials.memory.in(k).load(partials.index({at[0] * parts + i, at[1], at[2]}));
                     };
                     Value total = part(0);
                     for (int i = 1; i < parts; ++i) total = total + part(i);
                     store(k, at[0], at[1], at[2], total, true);
                   });
}

int parts_to_fill(int64_t tiles, int64_t depth, const Capabilities& capabilities) {
  constexpr int64_t shallowest_part = 128;
  const int64_t wanted =
      std::min(2 * capabilities.compute_units / std::max<int64_t>(tiles, 1), depth / shallowest_part);
  // Two parts do not repay the launch that adds them.
  return wanted < 3 ? 1 : static_cast<int>(std::min<int64_t>(wanted, 16));
}

TilePlace place_tile(const Index& tile, const Index& batch, const Index& tiles_m, const Index& tiles_n, int tile_n) {
  constexpr int patch_columns = 2048;
  Index across = tiles_n;
  if (const auto count = tiles_n.constant()) {
    const int64_t widest = std::clamp<int64_t>(patch_columns / tile_n, 1, std::max<int64_t>(*count, 1));
    int64_t divisor = widest;
    while (*count % divisor != 0) --divisor;
    if (divisor * tile_n * 4 > patch_columns) {
      across = divisor;
    } else if (*count > 2 * widest) {
      return in_uneven_patches(tile, batch, tiles_m, *count, widest);
    }
  }
  const Coordinates at = sym::unflatten(tile, Shape{batch, across == tiles_n ? 1 : tiles_n / across, tiles_m, across});
  return {at[0], at[2], at[1] * across + at[3]};
}

}  // namespace treadle::kernels::gemm
