#include "kernels/gemm/unstaged.h"

#include <algorithm>

#include "base/math.h"

namespace treadle::kernels::gemm {
namespace {

constexpr int side = UnstagedSchedule::side;
/// It gives each lane 16 bytes.
constexpr int plain_stretch = 2 * side;

/// A lane holds two pairs of a fragment's line, 8 apart. This puts them first in a run of the lane's own.
Index gathered(const Index& position, int run) { return position % 8 / 2 * run + position / 8 * 2 + position % 2; }

ir::Type fragment_type(DType dtype, kernel::FragmentRole role) {
  return ir::Type::fragment(UnstagedSchedule::shape(dtype), role, UnstagedSchedule::subgroup_width);
}

Value element_of(const Builder& k, const Source& source, const Index& batch, const Index& outer, const Index& depth,
                 const Index& depth_size) {
  if (!source.memory || !source.along_depth)
    return source.load(k, batch, outer, depth, in_tiled_range(depth, depth_size, plain_stretch));
  const int run = run_length(source.memory->dtype);
  const Index first = depth / run * run;
  const auto [index, exists] = source.address(batch, outer, first);
  return source.memory->in(k).load(index + depth % run, exists && in_tiled_range(first, depth_size, plain_stretch));
}

}  // namespace

bool UnstagedSchedule::runs_on(const Capabilities& capabilities, DType dtype) {
  return bit_width(dtype) == 16 && capabilities.known_fragment_layout &&
         std::ranges::count(capabilities.matrix_shapes, shape(dtype)) != 0;
}

UnstagedSchedule UnstagedSchedule::from(const Config& config) {
  const UnstagedSchedule schedule{config.at("m"), config.at("n"), config.at("across"), config.at("sharers")};
  require(std::min({schedule.m, schedule.n, schedule.across, schedule.sharers}) > 0 && schedule.m % side == 0 &&
              schedule.n % side == 0,
          "expected tiles of whole fragments, got {}", runtime::describe(config));
  return schedule;
}

Config UnstagedSchedule::to_config() const { return {{"m", m}, {"n", n}, {"across", across}, {"sharers", sharers}}; }

Shape UnstagedSchedule::grid(const Sizes& sizes) const {
  return {sizes.batch, ceil_div(sizes.m, m), ceil_div(sizes.n, n * across)};
}

ir::LaunchShape UnstagedSchedule::launch(const Sizes& sizes) const {
  return {.workgroups = sym::product(grid(sizes)),
          .workgroup_size = across * sharers * subgroup_width,
          .resident_workgroups = 1};
}

UnstagedTile::UnstagedTile(const Builder& k, const Sizes& sizes, const UnstagedSchedule& schedule, int stretch)
    : k_(k), sizes_(sizes), schedule_(schedule), stretch_(stretch), sharer_(k.subgroup_index() / schedule.across) {
  const Coordinates tile = sym::unflatten(k.workgroup_index(), schedule.grid(sizes));
  batch_ = tile[0];
  first_row_ = tile[1] * schedule.m;
  first_column_ = (tile[2] * schedule.across + k.subgroup_index() % schedule.across) * schedule.n;
}

void UnstagedTile::for_each_stretch(FunctionRef<void(const Index&)> visit, kernel::LoopHint hint) const {
  const int sharers = schedule_.sharers;
  const Index stretches = ceil_div(sizes_.k, stretch_);
  const auto take = [&](const Index& turn) { visit((turn * sharers + sharer_) * stretch_); };
  if (hint != kernel::LoopHint::unroll)
    return k_.loop(is_multiple(stretches, sharers) ? stretches / sharers : ceil_div(stretches - sharer_, sharers),
                   take);
  k_.loop(stretches / sharers, take, hint);
  k_.when(sharer_ < stretches % sharers, [&] { take(stretches / sharers); });
}

/// Both 16-bit types have one layout.
ir::FragmentPosition UnstagedTile::position(kernel::FragmentRole role, int element) const {
  return ir::fragment_position(fragment_type(DType::f16, role), k_.lane_index(), element);
}

Index UnstagedTile::depth_of(const Index& first, int step, const Index& position) const {
  return first + gathered(position, stretch_ / 4) + step * 4;
}

Index UnstagedTile::column_of(int panel, const Index& position) const {
  return min(first_column_ / side + panel, ceil_div(sizes_.n, side) - 1) * side + gathered(position, 4);
}

Index UnstagedTile::column_of_sum(int panel, int element) const {
  return column_of(panel, position(kernel::FragmentRole::accumulator, element).column);
}

Value UnstagedTile::left(DType dtype, int band, const Index& first, int step, Element element) const {
  return make_fragment(fragment_type(dtype, kernel::FragmentRole::a), [&](int i) {
    const auto [row, depth] = position(kernel::FragmentRole::a, i);
    return element(min(first_row_ + band * side + row, sizes_.m - 1), depth_of(first, step, depth));
  });
}

Value UnstagedTile::right(DType dtype, int panel, const Index& first, int step, Element element) const {
  return make_fragment(fragment_type(dtype, kernel::FragmentRole::b), [&](int i) {
    const auto [depth, column] = position(kernel::FragmentRole::b, i);
    return element(column_of(panel, column), depth_of(first, step, depth));
  });
}

/// The sharers deal out the fragments, and each adds up its own.
void UnstagedTile::finish(std::span<const Value> sums, const Store& store) const {
  const int fragments = schedule_.bands() * schedule_.panels();
  if (schedule_.sharers == 1) {
    for (int i = 0; i < fragments; ++i)
      store_fragment(i, [&](int element) { return sums[i * lane_elements + element]; }, store);
    return;
  }
  const int lanes = schedule_.across * UnstagedSchedule::subgroup_width;
  const Shape layout{schedule_.sharers, fragments, lane_elements / 4, lanes, 4};
  const Buffer shared = k_.shared(DType::f32, sym::product(layout));
  const auto place = [&](const Index& sharer, const Index& fragment, int element) {
    return sym::flatten(Coordinates{sharer, fragment, element / 4, k_.local_index() % lanes, element % 4}, layout);
  };
  for (int i = 0; i < std::ssize(sums); ++i)
    shared.store(place(sharer_, i / lane_elements, i % lane_elements), sums[i]);
  k_.barrier();
  for (int first = 0; first < fragments; first += schedule_.sharers) {
    const Index own = first + sharer_;
    const auto total = [&](int element) {
      Value sum = shared.load(place(0, own, element));
      for (int sharer = 1; sharer < schedule_.sharers; ++sharer) sum = sum + shared.load(place(sharer, own, element));
      return sum;
    };
    k_.when(own < fragments, [&] { store_fragment(own, total, store); });
  }
}

void UnstagedTile::store_fragment(const Index& fragment, FunctionRef<Value(int)> total, const Store& store) const {
  // A row at a time.
  for (const int element : {0, 1, 4, 5, 2, 3, 6, 7}) {
    const auto [row, column] = position(kernel::FragmentRole::accumulator, element);
    const Index m = first_row_ + fragment / schedule_.panels() * side + row;
    const Index n = first_column_ + fragment % schedule_.panels() * side + gathered(column, 4);
    store(k_, batch_, m, n, total(element),
          in_tiled_range(m, sizes_.m, schedule_.m) && in_tiled_range(n, sizes_.n, schedule_.n * schedule_.across));
  }
}

Condition suits_unstaged(const Sizes& sizes, const Capabilities& capabilities) {
  const std::optional<int64_t> columns = (sizes.batch * sizes.n).constant();
  const std::optional<int64_t> depth = sizes.k.constant();
  // Tiles share no loads, and the depth is never cut between workgroups.
  if (!columns || !depth || *columns * *depth == 0 || *depth > 6144) return false;
  const int64_t most_rows = capabilities.compute_units * std::min<int64_t>(6'000, 3'500'000 / *depth) / *columns;
  if (sizes.m.constant()) return sizes.m <= most_rows;
  // A bound inside a bucket would give it a second plan, which `prepare` may not visit.
  return most_rows >= 16 && sizes.m <= floor_power_of_two(std::max<int64_t>(most_rows, 1));
}

std::vector<Config> unstaged_configurations(const Sizes& sizes, const Capabilities& capabilities, sym::Hints& hints) {
  const int64_t units = capabilities.compute_units;
  const int64_t stretches = ceil_div(std::max<int64_t>(hints.bucket(sizes.k), 1), plain_stretch);
  const int64_t rows = hints.bucket(sizes.m);
  std::vector<Config> space;
  std::optional<size_t> best;
  for (const auto& [m, n] : {std::pair(32, 64), {32, 32}, {16, 32}, {16, 16}}) {
    const int64_t tiles = hints.bucket(sizes.batch) * ceil_div(rows, m) * ceil_div(hints.bucket(sizes.n), n);
    const bool is_wide = n == 64;
    const bool fills = is_wide ? tiles >= units && stretches >= 16 : 2 * tiles >= units;
    if (!best && fills && 2 * rows > m) best = space.size();
    const int64_t wanted = std::min(12 * units / std::max<int64_t>(tiles, 1), stretches);
    const auto sharers = static_cast<int>(floor_power_of_two(std::clamp<int64_t>(wanted, 1, is_wide ? 4 : 8)));
    space.push_back(UnstagedSchedule{m, n, 1, sharers}.to_config());
  }
  std::swap(space.front(), space[best.value_or(space.size() - 1)]);
  return space;
}

void build_unstaged(Recipe& recipe, const Problem& problem, const Config& config) {
  const UnstagedSchedule schedule = UnstagedSchedule::from(config);
  const Sizes& sizes = problem.sizes;
  recipe.kernel("gemm_unstaged", schedule.launch(sizes), [&](const Builder& k) {
    const UnstagedTile tile(k, sizes, schedule, plain_stretch);
    const auto from_a = [&](const Index& m, const Index& depth) {
      return element_of(k, problem.a, tile.batch(), m, depth, sizes.k);
    };
    const auto from_b = [&](const Index& n, const Index& depth) {
      return element_of(k, problem.b, tile.batch(), min(n, sizes.n - 1), depth, sizes.k);
    };
    std::vector<Variable> sums(schedule.bands() * schedule.panels());
    for (Variable& sum : sums) sum = k.variable(fill_accumulator(k, UnstagedSchedule::shape(sizes.dtype), 0));
    const auto add_stretch = [&](const Index& first) {
      for (int step = 0; step < tile.steps(); ++step) {
        for (int i = 0; i < std::ssize(sums); ++i) {
          sums[i].set(mma(tile.left(sizes.dtype, i / schedule.panels(), first, step, from_a),
                          tile.right(sizes.dtype, i % schedule.panels(), first, step, from_b), sums[i].get()));
        }
      }
    };
    // Unrolled, the loads of several turns wait side by side.
    const bool is_short = (sizes.k <= 12 * plain_stretch * schedule.sharers).always();
    tile.for_each_stretch(add_stretch, is_short ? kernel::LoopHint::unroll : kernel::LoopHint::none);

    std::vector<Value> elements;
    for (const Variable& sum : sums) {
      const Value fragment = sum.get();
      for (int i = 0; i < UnstagedTile::lane_elements; ++i) elements.push_back(fragment[i]);
    }
    tile.finish(elements, problem.store);
  });
}

}  // namespace treadle::kernels::gemm
