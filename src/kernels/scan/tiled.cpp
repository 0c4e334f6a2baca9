// A team scans a row in its registers. Longer rows are read twice: once for the totals of their tiles.
#include "kernels/scan/carries.h"
#include "kernels/scan/scan_tile.h"

namespace treadle::kernels {
namespace {

void build_tiled(Recipe& recipe, const ScanProblem& problem, const Config& config) {
  constexpr int size = ScanTileShape::workgroup_size;
  const ScanTileShape shape = ScanTileShape::fitting(recipe, problem, config.at("items"));
  if (recipe.hints().decide(problem.length <= shape.size())) {
    return recipe.kernel("scan", {ceil_div(problem.rows, size / shape.team), size}, [&](const Builder& k) {
      ScanTile(k, problem, shape, k.global_index() / shape.team, 0).store(problem.monoid.identity(k));
    });
  }

  const Index tiles = ceil_div(problem.length, shape.size());
  Carries carries(recipe, problem, tiles);
  recipe.kernel("scan_totals", {problem.rows * tiles, size}, [&](const Builder& k) {
    const Index row = k.workgroup_index() / tiles;
    const Index tile = k.workgroup_index() % tiles;
    carries.record(k, row, tile, ScanTile(k, problem, shape, row, tile).total(), equal(k.local_index(), 0));
  });
  carries.scan(recipe);
  recipe.kernel("scan", {problem.rows * tiles, size}, [&](const Builder& k) {
    const Index row = k.workgroup_index() / tiles;
    const Index tile = k.workgroup_index() % tiles;
    const Tuple carry = carries.before(k, row, tile, true);
    ScanTile(k, problem, shape, row, tile).store(carry);
  });
}

}  // namespace

const Variant<ScanProblem> tiled_scan{
    .name = "tiled",
    .applies = [](const ScanProblem&, const Capabilities&) { return Condition(true); },
    .configurations = [](const ScanProblem& problem, const Capabilities& capabilities,
                         sym::Hints&) -> std::vector<Config> {
      const int items = ScanTileShape::most_items(problem, capabilities);
      return {{{"items", items}}, {{"items", items / 4}}};
    },
    .build = build_tiled,
};

}  // namespace treadle::kernels
