// A scan in one pass. Tiles post their totals, and look back at those of the tiles before them.
#include "kernels/scan/scan_tile.h"
#include "kernels/scan/totals_tree.h"

namespace treadle::kernels {
namespace {

void build_look_back(Recipe& recipe, const ScanProblem& problem, const Config& config) {
  const ScanTileShape shape = ScanTileShape::fitting(recipe, problem, config.at("items"));
  const Index tiles = ceil_div(problem.length, shape.size());
  const TotalsTree tree(recipe, problem.monoid, problem.rows, tiles);
  recipe.kernel("scan", {problem.rows * tiles, shape.team}, [&](const Builder& k) {
    const Index job = tree.take_job(k);
    const ScanTile tile(k, problem, shape, job / tiles, job % tiles);
    tile.store(tree.before(k, job / tiles, job % tiles, tile.total()));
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
      return {{{"items", items}}, {{"items", items / 2}}, {{"items", 1}}};
    },
    .build = build_look_back,
};

}  // namespace treadle::kernels
