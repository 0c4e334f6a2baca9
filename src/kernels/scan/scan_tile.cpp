#include "kernels/scan/scan_tile.h"

#include <algorithm>

#include "base/math.h"

namespace treadle::kernels {

int ScanTileShape::most_items(const ScanProblem& problem, const Capabilities& capabilities) {
  if (capabilities.slow_compiler) return 4;
  return static_cast<int>(floor_power_of_two((capabilities.subgroup_width > 0 ? 128 : 64) / problem.monoid.bytes()));
}

ScanTileShape ScanTileShape::fitting(Recipe& recipe, const ScanProblem& problem, int items) {
  int run = std::min(4, items);
  const int64_t length = std::max<int64_t>(recipe.hints().bucket(problem.length), 1);
  // One long row starts aligned whatever its length, and pays for a second path.
  const bool may_end_in_a_run =
      problem.rows == 1 && length > int64_t{workgroup_size} * items && !recipe.capabilities().slow_compiler;
  while (!may_end_in_a_run && !is_multiple(problem.length, run)) run /= 2;
  const int64_t runs = ceil_div(length, run);
  const int64_t coalesced = std::min<int64_t>(runs, std::max(recipe.capabilities().subgroup_width, 1));
  const int64_t team =
      std::min<int64_t>(ceil_power_of_two(std::max(coalesced, ceil_div(length, ceil_div(items, 2)))), workgroup_size);
  return {static_cast<int>(team), static_cast<int>(std::min<int64_t>(ceil_div(runs, team), items / run)), run};
}

ScanTile::ScanTile(const Builder& k, const ScanProblem& problem, const ScanTileShape& shape, Index row,
                   const Index& tile)
    : k_(k), problem_(problem), row_(std::move(row)) {
  const Monoid& monoid = problem.monoid;
  const int lanes = std::clamp(k.subgroup_width(), 1, shape.team);
  const Index member = k.local_index() % shape.team;
  if (!is_multiple(problem.length, shape.run)) is_whole_ = (tile + 1) * shape.size() <= problem.length;
  for (int round = 0; round < shape.rounds; ++round) {
    const Index first =
        tile * shape.size() + ((member / lanes * shape.rounds + round) * lanes + member % lanes) * shape.run;
    for (int i = 0; i < shape.run; ++i) {
      const Condition is_inside =
          is_multiple(problem.length, shape.size()) || first + (is_whole_ ? i : 0) < problem.length;
      elements_.push_back({first + i, row_ < problem.rows && is_inside});
    }
  }
  load();

  Tuple stretch = monoid.identity(k);
  for (int round = 0; round < shape.rounds; ++round) {
    const std::span run = std::span(elements_).subspan(static_cast<size_t>(round) * shape.run, shape.run);
    for (int i = 1; i < shape.run; ++i) run[i].running = monoid.combine(run[i - 1].running, run[i].running);
    const Prefix prefix = scan_across(k, monoid, run.back().running, lanes);
    const Tuple before = monoid.combine(stretch, prefix.before);
    for (Element& element : run) element.running = monoid.combine(before, element.running);
    stretch = monoid.combine(stretch, prefix.total);
  }
  team_ = scan_across(k, monoid, stretch, shape.team, lanes);
}

void ScanTile::load() {
  if (!is_whole_) {
    for (Element& element : elements_) element.running = problem_.load(k_, row_, element.place, element.exists);
    return;
  }
  std::vector<TupleVariable> loaded;
  for (size_t i = 0; i < elements_.size(); ++i) loaded.emplace_back(k_, problem_.monoid.identity(k_));
  const auto load_all = [&](bool is_guarded) {
    for (size_t i = 0; i < elements_.size(); ++i)
      loaded[i].set(problem_.load(k_, row_, elements_[i].place, !is_guarded || elements_[i].exists));
  };
  k_.when(*is_whole_, [&] { load_all(false); }, [&] { load_all(true); });
  for (size_t i = 0; i < elements_.size(); ++i) elements_[i].running = loaded[i].get();
}

void ScanTile::store(const Tuple& carry) const {
  const Tuple before = problem_.monoid.combine(carry, team_.before);
  const auto store_all = [&](bool is_guarded) {
    for (const Element& element : elements_)
      problem_.store(k_, row_, element.place, problem_.monoid.combine(before, element.running),
                     !is_guarded || element.exists);
  };
  if (!is_whole_) return store_all(true);
  k_.when(*is_whole_, [&] { store_all(false); }, [&] { store_all(true); });
}

}  // namespace treadle::kernels
