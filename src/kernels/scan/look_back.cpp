// A scan in one pass. Tiles post their totals, and look back at those of the tiles before them.
#include "kernels/scan/scan_tile.h"
#include "kernels/scan/totals_tree.h"

namespace treadle::kernels {
namespace {

void build_look_back(Recipe& recipe, const ScanProblem& problem, const Config& config) {
  const ScanTileShape shape = ScanTileShape::fitting(recipe, problem, config.at("items"), config.at("invocations"));
  const Index tiles = ceil_div(problem.length, shape.size());
  const TotalsTree tree(recipe, problem.monoid, problem.rows, tiles, config.at("breadth"));
  const Index jobs = problem.rows * tiles;
  const int lead = config.at("lead");
  recipe.kernel("scan", {jobs + lead, shape.team, 1, config.at("resident")}, [&](const Builder& k) {
    const Index job = tree.take_job(k, jobs + lead);
    const auto tile_at = [&](const Index& number) { return ScanTile(k, problem, shape, number / tiles, number % tiles); };
    if (lead == 0) {
      const ScanTile tile = tile_at(job);
      tree.post(k, job / tiles, job % tiles, tile.total());
      return tile.store(tree.before(k, job / tiles, job % tiles));
    }
    k.when(job < jobs, [&] {
      const Index ahead = k.index(k.value(DType::i32, job), jobs);
      tree.post(k, ahead / tiles, ahead % tiles, tile_at(ahead).total());
    });
    k.when(job >= lead, [&] {
      const Index own = k.index(k.value(DType::i32, job - lead), jobs);
      const ScanTile tile = tile_at(own);
      tile.store(tree.before(k, own / tiles, own % tiles));
    });
  });
}

}  // namespace

const Variant<ScanProblem> look_back_scan{
    .name = "look_back",
    .applies =
        [](const ScanProblem& problem, const Capabilities& capabilities) {
          return (capabilities.forward_progress && capabilities.subgroup_width > 0) &&
                 problem.length > ScanTileShape::workgroup_size;
        },
    .preferred =
        [](const ScanProblem& problem, const Capabilities& capabilities) {
          return problem.length > ScanTileShape::workgroup_size * ScanTileShape::most_items(problem, capabilities);
        },
    .configurations = [](const ScanProblem& problem, const Capabilities& capabilities,
                         sym::Hints&) -> std::vector<Config> {
      const int items = ScanTileShape::most_items(problem, capabilities);
      const auto config = [](int each, int breadth) {
        return Config{{"items", each}, {"invocations", ScanTileShape::workgroup_size}, {"breadth", breadth}, {"resident", 0}, {"lead", 0}};
      };
      return {config(items, 1), config(items / 2, 2), config(1, 1)};
    },
    .build = build_look_back,
};

}  // namespace treadle::kernels
